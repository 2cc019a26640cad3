//! `-D NAME=VALUE`, for a model or a design.

use std::str::FromStr;

/// Replaces the value of the constant `name`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Define {
    pub name: String,
    /// A constant expression that uses no names of the model.
    pub value: String,
}

impl FromStr for Define {
    type Err = String;

    fn from_str(text: &str) -> Result<Define, String> {
        match text.split_once('=').map(|(name, value)| (name.trim(), value.trim())) {
            Some((name, value)) if !name.is_empty() && !value.is_empty() => {
                Ok(Define { name: name.to_owned(), value: value.to_owned() })
            }
            _ => Err("expected NAME=VALUE, such as K=4 or P=1/3".to_owned()),
        }
    }
}
