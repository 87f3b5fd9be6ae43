//! Validates single values, and converts each to the form that `model` deserialises.

use std::net::SocketAddr;
use std::path::{Component, Path};
use std::time::Duration;

use serde_json::{Value, json};
use toml::de::DeValue;

use super::fault::nearest;
use super::shape::Scalar;
use crate::domain::subject::SubjectTemplate;

pub enum ScalarError {
    WrongType,
    /// Carries a hint if there is more to say than which values are allowed.
    NotAllowed(Option<String>),
}

const NOT_ALLOWED: ScalarError = ScalarError::NotAllowed(None);

fn hinted(hint: impl Into<String>) -> ScalarError {
    ScalarError::NotAllowed(Some(hint.into()))
}

fn allow_if(is_allowed: bool, value: impl Into<Value>) -> Result<Value, ScalarError> {
    if is_allowed { Ok(value.into()) } else { Err(NOT_ALLOWED) }
}

pub fn read(scalar: Scalar, value: &DeValue) -> Result<Value, ScalarError> {
    match (scalar, value) {
        (Scalar::Flag | Scalar::FlagOrName, DeValue::Boolean(flag)) => Ok(json!(flag)),
        (Scalar::Integer { min, max }, DeValue::Integer(_)) => {
            let number = whole(value)?;
            allow_if((min..=max).contains(&number), number)
        }
        (Scalar::Positive | Scalar::Shutdown, DeValue::Integer(_)) => {
            let number = whole(value)?;
            allow_if(number > 0, number)
        }
        (Scalar::Positive, DeValue::Float(number)) => {
            let number: f64 = number.as_str().parse().map_err(|_| NOT_ALLOWED)?;
            allow_if(number.is_finite() && number > 0.0, number)
        }
        (Scalar::Duration { .. } | Scalar::DurationOrOff, DeValue::Integer(_)) => {
            Err(match whole(value)? {
                0 => NOT_ALLOWED,
                number => hinted(format!("Give the unit, in quotes, as in \"{number}s\".")),
            })
        }
        (_, DeValue::String(text)) => read_string(scalar, text),
        _ => Err(ScalarError::WrongType),
    }
}

fn whole(value: &DeValue) -> Result<u64, ScalarError> {
    let number = value.as_integer().ok_or(ScalarError::WrongType)?;
    u64::from_str_radix(number.as_str(), number.radix()).map_err(|_| NOT_ALLOWED)
}

/// Every agent's rules must read it alike, so it has nothing that is special in any of them.
fn command_start(text: &str) -> Result<Value, ScalarError> {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let stem = words.strip_suffix('*').unwrap_or(&words);
    let is_plain = |c: char| c.is_alphanumeric() || " -_./:=@".contains(c);
    if stem.is_empty() || stem.ends_with([' ', ':']) || !stem.chars().all(is_plain) {
        return Err(hinted("Use plain words. Only the last may end in *, as in \"make deploy*\"."));
    }
    Ok(words.into())
}

fn read_string(scalar: Scalar, text: &str) -> Result<Value, ScalarError> {
    let is_blank = text.trim().is_empty();
    match scalar {
        Scalar::Flag | Scalar::Integer { .. } | Scalar::Positive => Err(ScalarError::WrongType),
        _ if text.contains('\0') => Err(hinted("Remove the NUL character.")),
        Scalar::Argument => Ok(text.into()),
        Scalar::CommandStart => command_start(text),
        Scalar::Name | Scalar::FlagOrName | Scalar::Path => allow_if(!is_blank, text),
        Scalar::Subject => {
            SubjectTemplate::fault(text).map_or(Ok(text.into()), |it| Err(hinted(it)))
        }
        Scalar::Word(words) if words.contains(&text) => Ok(text.into()),
        Scalar::Word(words) => {
            let near = nearest(text, words.iter().copied());
            Err(ScalarError::NotAllowed(near.map(|word| format!("Did you mean \"{word}\"?"))))
        }
        Scalar::Duration { max } => duration(text, max),
        Scalar::DurationOrOff if text == "off" => Ok(Value::Null),
        Scalar::DurationOrOff => duration(text, Duration::from_hours(1)),
        Scalar::Size => size(text).map(Value::from).ok_or(NOT_ALLOWED),
        Scalar::Glob => glob(text),
        Scalar::Url => url(text),
        Scalar::UrlOrVariable => match text.trim_start_matches('$') {
            name if is_variable_name(name) => Ok(json!({ "variable": name })),
            _ => url(text).map(|url| json!({ "url": url })),
        },
        Scalar::ProjectDir => allow_if(!is_blank && is_inside_project(text), text),
        Scalar::ProjectFile => {
            let names_a_file = Path::new(text).file_name().is_some() && !text.ends_with('/');
            allow_if(!is_blank && is_inside_project(text) && names_a_file, text)
        }
        Scalar::Address => address(text),
        Scalar::Variable if is_variable_name(text) => Ok(text.into()),
        Scalar::Variable => {
            Err(hinted("Put the header's value in an environment variable, and name that here."))
        }
        Scalar::Shutdown => allow_if(text == "brutal_kill", text),
    }
}

fn duration(text: &str, max: Duration) -> Result<Value, ScalarError> {
    let duration = humantime::parse_duration(text)
        .map_err(|_| hinted("Write a number and a unit (ms, s, m, h or d), as in \"1h 30m\"."))?;
    allow_if(!duration.is_zero() && duration <= max, json!(duration))
}

/// In bytes. A bare `m` or `g` is binary, as it is for Docker.
pub fn size(text: &str) -> Option<u64> {
    const MIB: f64 = (1 << 20) as f64;
    let (number, unit) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic())?);
    let unit = match unit.trim_end().to_ascii_lowercase().as_str() {
        "b" => 1.0,
        "kb" => 1e3,
        "mb" => 1e6,
        "gb" => 1e9,
        "tb" => 1e12,
        "k" | "ki" | "kib" => 1024.0,
        "m" | "mi" | "mib" => MIB,
        "g" | "gi" | "gib" => MIB * 1024.0,
        "t" | "ti" | "tib" => MIB * MIB,
        _ => return None,
    };
    let bytes = number.trim().parse::<f64>().ok()? * unit;
    (MIB..i64::MAX as f64).contains(&bytes).then_some(bytes as u64)
}

/// Also refuses globs that are valid but could match no file's path from the project root.
fn glob(text: &str) -> Result<Value, ScalarError> {
    globset::Glob::new(text).map_err(|error| hinted(format!("Fix it: {}.", error.kind())))?;
    if text.starts_with('/') || text.starts_with("./") {
        return Err(hinted("Leave out the leading `/` or `./`."));
    }
    if text.ends_with('/') {
        return Err(hinted("End it with `/**` to match all that is in the folder."));
    }
    allow_if(!text.trim().is_empty() && is_inside_project(text), text)
}

fn url(text: &str) -> Result<Value, ScalarError> {
    let url = url::Url::parse(text).map_err(|error| match error {
        url::ParseError::RelativeUrlWithoutBase => NOT_ALLOWED,
        other => hinted(format!("Fix it: {other}.")),
    })?;
    allow_if(matches!(url.scheme(), "http" | "https"), text)
}

fn address(text: &str) -> Result<Value, ScalarError> {
    let text = match text.strip_prefix("localhost:") {
        Some(port) => format!("127.0.0.1:{port}"),
        None => text.to_owned(),
    };
    allow_if(text.parse::<SocketAddr>().is_ok(), text)
}

fn is_inside_project(path: &str) -> bool {
    let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    !path.starts_with("~/") && Path::new(path).components().all(stays_inside)
}

fn is_variable_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Whether HTTP allows `text` as the name of a header.
pub fn is_header_name(text: &str) -> bool {
    !text.is_empty()
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c))
}
