//! Messages of `.proto` files, compiled with no protoc. Their JSON is Protobuf's own mapping.

mod generate;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub(crate) use generate::Generator;
use prost_reflect::{DynamicMessage, Kind, MessageDescriptor, SerializeOptions};
use protox::file::{File, FileResolver, GoogleFileResolver};

use crate::schema::{Reading, read_text};
use crate::{Error, Result, json};

/// The parser recurses into each pair of braces.
const MAX_NESTING: i32 = 50;

/// One message type, and the files that define it.
#[derive(Clone, Debug)]
pub struct Schema {
    message: MessageDescriptor,
    /// Each after those that it imports. Google's own are left out, since registries have them.
    #[cfg_attr(not(feature = "registry"), allow(dead_code, reason = "only a registry reads them"))]
    files: Vec<SourceFile>,
}

#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "registry"), expect(dead_code, reason = "they are kept to be registered"))]
pub(crate) struct SourceFile {
    pub name: String,
    pub text: String,
    pub imports: Vec<String>,
}

impl Schema {
    /// Compiles a text that imports only Google's files. `message` is by default its first.
    pub fn parse(text: &str, message: Option<&str>) -> Result<Self> {
        Self::compile("schema.proto", text.to_owned(), None, message)
    }

    /// Compiles a file. Its imports are relative to its directory.
    pub fn load(path: &Path, message: Option<&str>) -> Result<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Self::compile(&name, read_text(path)?, path.parent().map(Path::to_owned), message)
    }

    fn compile(
        name: &str,
        text: String,
        directory: Option<PathBuf>,
        message: Option<&str>,
    ) -> Result<Self> {
        let opened = Arc::new(Mutex::new(Vec::new()));
        let resolver =
            Resolver { root: (name.to_owned(), text), directory, opened: opened.clone() };
        let mut compiler = protox::Compiler::with_file_resolver(resolver);
        // Its Debug form has the line and the column.
        compiler.open_file(name).map_err(|error| error!("{error:?}"))?;
        let (pool, opened) = (compiler.descriptor_pool(), opened.lock().map_err(Error::new)?);
        let files = pool.files().filter_map(|file| {
            let (name, text) = opened.iter().find(|it| it.0 == file.name())?.clone();
            Some(SourceFile {
                name,
                text,
                imports: file.dependencies().map(|it| it.name().into()).collect(),
            })
        });
        let is_wanted = |it: &MessageDescriptor| {
            it.parent_file().name() == name
                && message.map_or(it.parent_message().is_none(), |wanted| {
                    [it.name(), it.full_name()].contains(&wanted)
                })
        };
        let found = pool.all_messages().find(is_wanted);
        let message =
            found.ok_or_else(|| error!("it has no message {}", message.unwrap_or("at all")))?;
        Ok(Self { message, files: files.collect() })
    }

    /// The message of the same file that Confluent's indexes lead to.
    pub fn at(self, indexes: &[usize]) -> Result<Self> {
        let first =
            indexes.first().and_then(|&index| self.message.parent_file().messages().nth(index));
        let child = |parent: Option<MessageDescriptor>, &index| parent?.child_messages().nth(index);
        let message = indexes.iter().skip(1).fold(first, child);
        Ok(Self {
            message: message.ok_or_else(|| error!("no message has the indexes {indexes:?}"))?,
            ..self
        })
    }

    /// The message type.
    pub fn descriptor(&self) -> &MessageDescriptor {
        &self.message
    }

    pub(crate) fn indexes(&self) -> Vec<usize> {
        self.message.path().iter().skip(1).step_by(2).map(|&index| index as usize).collect()
    }

    /// The message's file, and those that it needs.
    #[cfg(feature = "registry")]
    pub(crate) fn files(&self) -> (&SourceFile, &[SourceFile]) {
        self.files.split_last().expect("its own file is among them")
    }

    /// Appends a message as JSON, with the names of the `.proto` file.
    pub fn to_json(&self, binary: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let message = DynamicMessage::decode(self.message.clone(), binary).map_err(Error::new)?;
        let options = SerializeOptions::new()
            .use_proto_field_name(true)
            .skip_default_fields(false)
            .stringify_64_bit_integers(false);
        message
            .serialize_with_options(&mut serde_json::Serializer::new(out), &options)
            .map_err(Error::new)
    }

    pub(crate) fn read(&self, json: &str, reading: Reading<'_>, out: &mut Vec<u8>) -> Result<()> {
        let typed = reading.has_cells.then(|| self.type_cells(json)).transpose()?;
        let mut parser =
            serde_json::Deserializer::from_slice(typed.as_deref().unwrap_or(json.as_bytes()));
        let message = DynamicMessage::deserialize(self.message.clone(), &mut parser)
            .map_err(json::explain)?;
        let mut required =
            self.message.fields().filter(|it| it.is_required() && !message.has_field(it));
        required
            .next()
            .map_or(Ok(()), |field| Err(error!("it is required").within(field.name())))?;
        prost::Message::encode(&message, out).map_err(Error::new)
    }

    /// Protobuf's JSON takes numbers in quotes, but not booleans, lists or messages.
    fn type_cells(&self, row: &str) -> Result<Vec<u8>> {
        let mut typed = b"{".to_vec();
        json::members(row, |name, cell| {
            let content = json::unquote(cell).unwrap_or_default();
            let value =
                match self.message.get_field_by_name(&name).map(|it| (it.kind(), it.is_list())) {
                    _ if content.is_empty() => return,
                    Some((Kind::Bool, false)) if content.len() <= 5 => {
                        content.to_ascii_lowercase().into()
                    }
                    Some((Kind::Message(_), _) | (_, true))
                        if content.starts_with(['{', '[']) && json::check(&content).is_ok() =>
                    {
                        content
                    }
                    _ => cell.into(),
                };
            typed.extend((typed.len() > 1).then_some(b','));
            json::write_string(&name, &mut typed);
            typed.extend([":", &value].concat().bytes());
        })?;
        typed.push(b'}');
        Ok(typed)
    }
}

struct Resolver {
    root: (String, String),
    directory: Option<PathBuf>,
    opened: Arc<Mutex<Vec<(String, String)>>>,
}

impl FileResolver for Resolver {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        let text = match &self.directory {
            _ if name == self.root.0 => Ok(self.root.1.clone()),
            Some(directory) if !name.starts_with("google/protobuf/") => {
                read_text(&directory.join(name))
            }
            _ => return GoogleFileResolver::new().open_file(name),
        };
        let text = text
            .and_then(check_nesting)
            .map_err(|cause| protox::Error::new(error!("{name}: {cause}").to_string()))?;
        self.opened
            .lock()
            .into_iter()
            .for_each(|mut all| all.push((name.to_owned(), text.clone())));
        File::from_source(name, &text)
    }
}

fn check_nesting(text: String) -> Result<String> {
    let mut depth = 0;
    for byte in text.bytes() {
        depth = (depth + i32::from(byte == b'{') - i32::from(byte == b'}')).max(0);
        ensure!(depth <= MAX_NESTING, "it nests over {MAX_NESTING} deep");
    }
    Ok(text)
}
