//! `-t` and `-p`.

#[derive(clap::Args)]
pub struct TopicArgs {
    /// The topic
    #[arg(short = 't', long = "topic", value_name = "TOPIC")]
    pub name: String,

    /// Only this partition; -1 is the same as giving none
    #[arg(short, long, allow_negative_numbers = true)]
    #[arg(value_parser = clap::value_parser!(i32).range(-1..))]
    partition: Option<i32>,
}

impl TopicArgs {
    pub fn partition(&self) -> Option<i32> {
        self.partition.filter(|&partition| partition >= 0)
    }
}
