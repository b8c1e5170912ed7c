//! From a finding's exact replacement to edits of the text that holds the field.

use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use crate::findings::{Finding, Fix};
use crate::offline::source::Source;
use crate::yaml::{self, FieldSpan};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edit {
    pub start: usize,
    pub end: usize,
    pub text: String,
}

/// Edits that are made together or not at all.
pub struct Correction {
    pub source: Arc<Source>,
    /// In order.
    pub edits: Vec<Edit>,
}

impl Correction {
    /// `None` unless the field is written in a file, on one line, and stands for no other through an anchor.
    pub fn new(finding: &Finding, source: &Arc<Source>, span: &FieldSpan) -> Option<Self> {
        let fix = finding.fix.as_ref()?;
        if source.path.is_none() || span.is_shared || span.depth < finding.path.0.len() {
            return None;
        }
        let range = if let Fix::Key(_) = fix { span.head.clone() } else { span.scalar.clone()? };
        let written = &source.text[range.clone()];
        // A tag, or a block of lines.
        if written.starts_with(['!', '|', '>']) || written.contains('\n') {
            return None;
        }
        let is_quoted = written.starts_with(['"', '\'']);
        let inner = if is_quoted { range.start + 1..range.end - 1 } else { range.clone() };
        let edit = |Range { start, end }, text: &str| Edit { start, end, text: text.into() };
        let is_literal = |text: &str| text.parse().is_ok_and(|bare: Value| bare.is_number() || bare.is_boolean());
        let edits = match fix {
            // These two leave the value alone, which may be a secret and must stay out of a report.
            Fix::Quote if !is_quoted => vec![edit(range.start..range.start, "\""), edit(range.end..range.end, "\"")],
            Fix::Unquote if is_quoted && is_literal(&source.text[inner.clone()]) => {
                vec![edit(range.start..inner.start, ""), edit(inner.end..range.end, "")]
            }
            Fix::Key(key) if is_simple(key) && !span.hides_another => vec![edit(inner, key)],
            _ if finding.is_concealed => return None,
            Fix::Octal(mode) if source.text.trim_start().starts_with('{') => vec![edit(range, &mode.to_string())],
            Fix::Octal(mode) => vec![edit(range, &format!("0{mode:o}"))],
            Fix::Integer(number) => vec![edit(range, &number.to_string())],
            Fix::Text(text) if is_simple(text) && (is_quoted || reads_as_text(text)) => vec![edit(inner, text)],
            Fix::Text(text) if is_simple(text) => vec![edit(range, &format!("\"{text}\""))],
            _ => return None,
        };
        Some(Self { source: source.clone(), edits })
    }
}

/// Whether it needs no escape in any style of scalar.
fn is_simple(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:@".contains(&byte))
}

/// Whether it is a string without quotes too, unlike `None`'s neighbour `No`, or `2`.
fn reads_as_text(text: &str) -> bool {
    yaml::parse(text, &yaml::Section { range: 0..text.len(), syntax: yaml::Syntax::Yaml }, None)
        .is_ok_and(|parsed| parsed.value == text)
}
