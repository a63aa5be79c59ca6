//! What `explain` prints, for people or as JSON.

use franker_sink::{Explanation, Outcome, Sink};
use serde_json::json;

use crate::output::escape_controls;

pub struct Answer<'a> {
    sink: &'a Sink,
    explanation: Option<Explanation>,
    assumptions: Vec<String>,
}

impl<'a> Answer<'a> {
    pub fn about_settings(sink: &'a Sink) -> Self {
        Self { sink, explanation: None, assumptions: sink.assumptions().to_vec() }
    }

    pub fn assume(&mut self, assumption: &str) {
        self.assumptions.push(assumption.to_owned());
    }

    pub fn add(&mut self, explanation: Explanation) {
        self.explanation = Some(explanation);
    }

    pub fn to_json(&self) -> Vec<u8> {
        let mut object = json!({ "traps": self.sink.traps(), "assumptions": self.assumptions });
        if let Some(Explanation { prediction, steps, keys, warnings }) = &self.explanation {
            object["outcome"] = json!(prediction.outcome.name());
            object["steps"] =
                steps.iter().map(|step| json!({ "name": step.name, "text": step.text })).collect();
            object["warnings"] = json!(warnings);
            if let Some(place) = prediction.outcome.place() {
                object["directory"] = json!(place.directory);
                object["time_ms"] = json!(place.time);
                object["object_keys"] = json!(keys);
            }
            if let Some(failure) = prediction.outcome.failure() {
                object["stage"] = json!(failure.stage.name());
                object["class"] = json!(failure.class);
                object["exception"] = json!(failure.exception.class.name());
                object["cause"] = json!(failure.exception.cause);
            }
        }
        crate::output::json_line(&object)
    }

    pub fn to_text(&self) -> Vec<u8> {
        let mut lines = Vec::new();
        let mut warnings: &[String] = &[];
        match &self.explanation {
            Some(explanation) => {
                let width = explanation
                    .steps
                    .iter()
                    .map(|step| step.name.chars().count())
                    .max()
                    .unwrap_or(0)
                    .min(40);
                lines.extend(
                    explanation
                        .steps
                        .iter()
                        .map(|step| format!("{:width$}  {}", step.name, step.text)),
                );
                lines.extend([String::new(), self.verdict(&explanation.prediction.outcome)]);
                warnings = &explanation.warnings;
            }
            None if self.sink.traps().is_empty() => {
                lines.push("No known traps in the settings.".to_owned())
            }
            None => {}
        }
        for (title, items) in [
            ("Warnings:", warnings),
            ("Traps in the settings:", self.sink.traps()),
            ("Assumed:", &self.assumptions),
        ] {
            if !items.is_empty() {
                lines.extend([String::new(), title.to_owned()]);
                lines.extend(items.iter().map(|item| format!("  - {item}")));
            }
        }
        let mut text = Vec::new();
        for line in lines.iter().skip_while(|line| line.is_empty()) {
            escape_controls(line.as_bytes(), &mut text);
            text.push(b'\n');
        }
        text
    }

    fn verdict(&self, outcome: &Outcome) -> String {
        let queue = self.sink.dead_letter_topic().unwrap_or_default();
        let (fate, failure) = match outcome {
            Outcome::Stored(place) => return format!("Stored in {}", place.directory),
            Outcome::DeadLetter(failure) => (format!("Dead letter in {queue}"), failure),
            Outcome::Skipped(failure) => ("Skipped".to_owned(), failure),
            Outcome::Stops { failure, also_dead_letter: false } => {
                ("The task stops".to_owned(), failure)
            }
            Outcome::Stops { failure, .. } => {
                (format!("Dead letter in {queue}, and the task stops"), failure)
            }
        };
        let (exception, class) =
            (&failure.exception, failure.class.rsplit('.').next().unwrap_or_default());
        format!(
            "{fate}: {} ({} in {class}, stage {})",
            exception.cause,
            exception.class,
            failure.stage.name()
        )
    }
}
