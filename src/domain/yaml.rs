//! Reads YAML that anyone may have written.

use yaml_rust2::scanner::{Scanner, TokenType};
use yaml_rust2::{Yaml, YamlLoader};

/// The loader recurses at each level.
const MAX_DEPTH: usize = 64;

/// `None` if `text` is not YAML, nests too deep, or has aliases, which could grow without bound.
pub fn yaml(text: &str) -> Option<Yaml> {
    let mut depth = 0_usize;
    for token in Scanner::new(text.chars()) {
        use TokenType::*;
        match token.1 {
            Alias(_) => return None,
            BlockSequenceStart | BlockMappingStart | FlowSequenceStart | FlowMappingStart => {
                depth += 1
            }
            BlockEnd | FlowSequenceEnd | FlowMappingEnd => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_DEPTH {
            return None;
        }
    }
    Some(YamlLoader::load_from_str(text).ok()?.into_iter().next().unwrap_or(Yaml::Null))
}
