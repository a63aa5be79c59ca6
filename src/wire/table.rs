//! Turns a table of fields into a structure and its codec.

use std::ops::{Bound, RangeBounds, RangeInclusive};

/// Declares structures, one row a field: `name: Type [versions] tag N = default`.
///
/// Names are Apache's, in snake case. The tag and the default are optional. Tagged fields come
/// last, in rising order, and are written only when they differ from their default.
macro_rules! structures {
    ($(
        $(#[$meta:meta])*
        $name:ident {$(
            $(#[$field_meta:meta])*
            $field:ident: $type:ty [$versions:expr] $(tag $tag:literal)? $(= $default:expr)?,
        )*}
    )*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name {
            $($(#[$field_meta])* pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: structures!(@default $($default)?),)* }
            }
        }

        impl $crate::wire::Field for $name {
            fn encode(&self, out: &mut $crate::wire::Encoder) {
                let mut tagged = Vec::new();
                $(match structures!(@tag $($tag)?) {
                    _ if !($versions).contains(&out.version) => {}
                    None => $crate::wire::Field::encode(&self.$field, out),
                    Some(_) if self.$field == Self::default().$field => {}
                    Some(tag) => {
                        let mut field = $crate::wire::Encoder::new(out.version, true);
                        $crate::wire::Field::encode(&self.$field, &mut field);
                        tagged.push((tag, field));
                    }
                })*
                out.put_tagged(tagged);
            }

            fn decode(input: &mut $crate::wire::Decoder) -> Result<Self, $crate::wire::DecodeError> {
                let mut this = Self::default();
                $(if structures!(@tag $($tag)?).is_none() && ($versions).contains(&input.version) {
                    this.$field = $crate::wire::Field::decode(input)?;
                })*
                input.take_tagged(|tag, input| {
                    $(if structures!(@tag $($tag)?) == Some(tag as u64)
                        && ($versions).contains(&input.version)
                    {
                        this.$field = $crate::wire::Field::decode(input)?;
                    })*
                    Ok(())
                })?;
                Ok(this)
            }

            fn describe() -> $crate::wire::Type {
                $crate::wire::Type::Struct(vec![$($crate::wire::FieldSchema {
                    name: stringify!($field),
                    ty: <$type as $crate::wire::Field>::describe(),
                    versions: $crate::wire::table::inclusive($versions),
                    tag: structures!(@tag $($tag)?),
                    default: format!("{:?}", Self::default().$field),
                },)*])
            }
        }
    )*};
    (@default) => { Default::default() };
    (@default $default:expr) => { $default };
    (@tag) => { None::<u64> };
    (@tag $tag:literal) => { Some::<u64>($tag) };
}

pub(super) use structures;

/// Tables write versions as `3..` or `0..=12`.
pub(super) fn inclusive(versions: impl RangeBounds<i16>) -> RangeInclusive<i16> {
    let or = |bound: Bound<&i16>, open| match bound {
        Bound::Included(&version) => version,
        _ => open,
    };
    or(versions.start_bound(), 0)..=or(versions.end_bound(), i16::MAX)
}
