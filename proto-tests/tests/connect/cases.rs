//! Seeded inputs: mostly plausible, and often slightly wrong.

use std::collections::BTreeMap;

use fastrand::Rng;
use franker_sink::rfc3339;

pub type Config = BTreeMap<String, String>;

/// Zones whose history is the same in the JDK's, Joda's and jiff's editions of the database.
pub const ZONES: &str = "UTC|Asia/Seoul|America/New_York|Europe/Berlin|Australia/Lord_Howe|Asia/Kathmandu|America/Sao_Paulo|Pacific/Apia|America/St_Johns";
const FORMATS: &str = "yyyy-MM-dd|yyyy/MM/dd HH:mm:ss|yyyy-MM-dd'T'HH:mm:ss.SSSXXX|yyyy-MM-dd'T'HH:mm:ss.SSSSSS|yyyyMMddHHmmss|\
    yyyy-MM-DD|yyyy-mm-dd'T'hh:mm|dd MMM yyyy h:mm a|EEE, d MMMM yyyy kk:mm Z|yyMMdd|yyyy-MM-dd'T'HH:mm:ssX|G y D u K z";
const TEXTS: &str = "2024/08/05 13:00:00|2024/02/30 25:61:00|20240805123000|240805|05 aug 2024 12:15 AM|5 March 1500 3:00 pm|\
    Mon, 5 August 2024 24:00 -0330|Tuesday, 6 Aug 2024 1:00 GMT+9:00|BC 44 75 1 3 UTC|2024-08-05T01:02:03.123456|\
    2024-08-05T01:02:03.004+09:00|12|-7|+5|300|1.5| 2.5f|1e3|NaN|inf|TRUE|soon|";
/// Each with values that fit it, in JSON.
const TYPES: [(&str, &str); 12] = [
    (r#""int8""#, "0|-3|300"),
    (r#""int32""#, "86400000|-1|\"7\""),
    (
        r#""int64""#,
        "1722816000123|1722816000|-1|-62135769600000|9223372036854775807|18446744073709551617",
    ),
    (r#""float""#, "1.5|-300.25|1e-4"),
    (r#""double""#, "0.1|1722816000123.5|1e30"),
    (r#""boolean""#, "true|false|1"),
    (r#""bytes""#, r#""AQL/"|"!"|5"#),
    (r#""array","items":{"type":"int32"}"#, "[1,2]|[null]|3"),
    (r#""struct","fields":[{"field":"a","type":"int64"}]"#, r#"{"a":1722816000000}|{}"#),
    (
        r#""int64","name":"org.apache.kafka.connect.data.Timestamp""#,
        "1722816000000|1722819723004|5|1.5",
    ),
    (r#""int32","name":"org.apache.kafka.connect.data.Date""#, "19940|-1"),
    (
        r#""bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}"#,
        r#""/zg="|12.50|1e3"#,
    ),
];
/// A class, then settings whose values are chosen from those between bars.
const TRANSFORMS: [&str; 14] = [
    "Cast$Value;spec=a:int8|a:int16|a:int32,b:string|a:int64|a:float32|a:float64|a:boolean|a:string|z:string|string|int64",
    "Cast$Key;spec=a:string|int64",
    "InsertField$Value;timestamp.field=a|when|when!;offset.field=o?;topic.field=t;partition.field=p",
    "InsertField$Value;static.field=b|s;static.value=1722816000000;replace.null.with.default=true|false",
    "ExtractField$Value;field=a|z|a.a;field.syntax.version=V1|V2;replace.null.with.default=true|false",
    "ReplaceField$Value;renames=|a:x|a:b,b:a|z:a;exclude=|c;include=||a,b",
    "ValueToKey;fields=a|a,b|z|a.a;field.syntax.version=V1|V2",
    "HeaderFrom$Value;fields=a|z;headers=at|h;operation=move|copy",
    "InsertHeader;header=at|h;value.literal=1722816000000|2024-08-05T00:00:00.000Z|x",
    "DropHeaders;headers=at|h,x",
    r"RegexRouter;regex=t\.(.*)|(?<n>t)(.*?)|x|(t)(y)?.x;replacement=$1|a$0|$2$12|${n}|\$|$|$9",
    "TimestampConverter$Value;field=a|a|z|;target.type=unix|string|Date|Time|Timestamp;format=*",
    "TimestampConverter$Value;field=a;target.type=unix|string;format=*;unix.precision=seconds|microseconds|nanoseconds",
    "TimestampConverter$Value;field=b;target.type=unix|Timestamp;format=*",
];

/// The settings that all cases share: the time is in the header `at`.
pub fn config(topic: &str) -> Config {
    let pairs = [
        ("topics", topic),
        ("flush.size", "1"),
        ("format.class", "io.confluent.connect.s3.format.json.JsonFormat"),
        ("partitioner.class", "io.confluent.connect.storage.partitioner.TimeBasedPartitioner"),
        ("partition.duration.ms", "1"),
        ("path.format", "yyyy"),
        ("locale", "en"),
        ("timezone", "UTC"),
        ("timestamp.extractor", "franker.connect.HeaderTimestampExtractor"),
        ("timestamp.header", "at"),
    ];
    pairs.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

pub struct Cases(pub Rng);

impl Cases {
    /// One of the texts between bars.
    pub fn pick<'a>(&mut self, choices: &'a str) -> &'a str {
        self.0.choice(choices.split('|').collect::<Vec<_>>()).unwrap()
    }

    pub fn join(&mut self, choices: &str, most: usize) -> String {
        (0..self.0.usize(1..=most)).map(|_| self.pick(choices)).collect()
    }

    /// Mostly recent, with many in the small hours of the Sundays when clocks change.
    pub fn instant(&mut self) -> i64 {
        const QUARTER: i64 = 900_000;
        let changes = [
            1_772_935_200_000,
            1_793_498_400_000,
            1_774_749_600_000,
            1_792_893_600_000,
            1_791_079_200_000,
            1_541_296_800_000,
            1_325_210_400_000,
        ];
        match self.0.u8(..8) {
            0 => self.0.i64(-70_000_000_000_000..300_000_000_000_000),
            1 => self.0.i64(-3_000_000_000_000..1_000_000_000),
            2..5 => {
                self.0.choice(changes).unwrap() + self.0.i64(-60..40) * QUARTER + self.0.i64(-1..=1)
            }
            _ => self.0.i64(0..2_500_000_000_000),
        }
    }

    /// Sometimes with one character added, dropped or changed.
    pub fn damage(&mut self, mut text: String) -> String {
        let at = self.0.usize(..=text.len());
        if self.0.u8(..3) == 0 {
            let end = text.len().min(at + self.0.usize(..2));
            text.replace_range(at..end, self.pick("||0|1|6|9|-|+|:|.|,| |t|Z|\"|\\"));
        }
        text
    }

    pub fn time_text(&mut self) -> String {
        let full = rfc3339(self.instant());
        let (seconds, date) = (&full[..full.len() - 5], &full[..full.len() - 14]);
        let text = match self.0.u8(..8) {
            0..3 => full.clone(),
            3 => [date, self.pick("|T|T10|T10,5|T1:2.25Z|T24:00:00Z|T23:59:60Z")].concat(),
            4 => self.pick("2024-218|2023-366|2020-W53-7|2024-W53|2024-w1|T10:00+01|12:30:00.250Z|+12024-01-01T00:00:00Z").to_owned(),
            _ => [seconds, self.pick("|||.|.1|.123456|.1234567891"), self.pick("Z|z||+09:00|-0330|+09|+19:00|-01:02:03")].concat(),
        };
        self.damage(text)
    }

    pub fn header(&mut self) -> String {
        match self.0.u8(..6) {
            0..3 => self.time_text(),
            3 => {
                let number = (self.0.i64(..) >> self.0.u8(..64)).to_string()
                    + self.pick("|||.0|.5|e2|e-3|e30|e400|000000");
                self.damage(number)
            }
            4 => self.join("[|]|{|}|,|:|\"| |1|a|null|true|\\", 6),
            _ => {
                let items =
                    "1,|300,|70000,|1.5,|null,|true,|\"a\",|\" \",|2024-08-05,|[1],|{\"k\":2},| ";
                let (list, item) = (self.join(items, 3), self.pick(items));
                let text = if self.0.bool() {
                    format!("[{list}]")
                } else {
                    format!("{{\"a\":{item}\"b\":{list}}}")
                };
                self.damage(text)
            }
        }
    }

    /// A schema's members and a value for it.
    fn field(&mut self, is_text: bool) -> (String, String) {
        let (kind, value) = if is_text {
            let text = if self.0.bool() { self.time_text() } else { self.pick(TEXTS).to_owned() };
            ("\"string\"", serde_json::to_string(&text).unwrap())
        } else {
            let (kind, values) = self.0.choice(TYPES).unwrap();
            (kind, self.pick(values).to_owned())
        };
        let has_default = self.0.u8(..6) == 0 && !kind.contains("struct");
        let default = if has_default { format!(",\"default\":{value}") } else { String::new() };
        let schema = format!("\"type\":{kind},\"optional\":{}{default}", self.0.u8(..4) > 0);
        (schema, if self.0.u8(..10) == 0 { "null".to_owned() } else { value })
    }

    /// JSON with the fields `a`, `b` and `c`, or now and then a single value.
    pub fn value(&mut self, has_schema: bool) -> String {
        let is_text = self.0.u8(..4) == 0;
        let ((a_schema, a), (b_schema, b)) = (self.field(is_text), self.field(true));
        let (schema, payload) = if self.0.u8(..8) == 0 {
            (a_schema, a)
        } else {
            let fields = format!(
                r#"[{{"field":"a",{a_schema}}},{{"field":"b",{b_schema}}},{{"field":"c","type":"int16"}}]"#
            );
            (
                format!(r#""type":"struct","name":"E","fields":{fields}"#),
                format!(r#"{{"a":{a},"b":{b},"c":007}}"#),
            )
        };
        let text = if has_schema {
            format!(r#"{{"schema":{{{schema}}},"payload":{payload}}}"#)
        } else {
            payload
        };
        if self.0.u8(..6) == 0 { self.damage(text) } else { text }
    }

    pub fn add_transforms(&mut self, config: &mut Config) {
        let aliases = self.pick("x|x|x,y|x,y,z");
        config.insert("transforms".to_owned(), aliases.to_owned());
        for alias in aliases.split(',') {
            let (class, settings) = self.0.choice(TRANSFORMS).unwrap().split_once(';').unwrap();
            config.insert(
                format!("transforms.{alias}.type"),
                format!("org.apache.kafka.connect.transforms.{class}"),
            );
            for (key, choices) in settings.split(';').filter_map(|setting| setting.split_once('='))
            {
                let value = self.pick(if choices == "*" { FORMATS } else { choices });
                config.insert(format!("transforms.{alias}.{key}"), value.to_owned());
            }
        }
    }

    /// A format of `TimestampConverter`.
    pub fn format(&mut self) -> &'static str {
        self.pick(FORMATS)
    }
}
