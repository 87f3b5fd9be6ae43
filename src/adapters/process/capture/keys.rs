//! Filters a private key that spans several blocks of lines. The redactor sees its header only in
//! the first.

#[derive(Default)]
pub struct PrivateKeyFilter {
    is_in_key: bool,
}

impl PrivateKeyFilter {
    /// `block` without the lines at its start that continue a key from earlier blocks.
    pub fn skip_rest_of_key<'a>(&mut self, block: &'a str) -> &'a str {
        let continued =
            block.split_inclusive('\n').take_while(|line| self.is_in_key && is_body(line));
        let rest = &block[continued.map(str::len).sum()..];
        if !rest.is_empty() {
            self.is_in_key = rest.contains("PRIVATE KEY-----")
                && rest.lines().rfind(|line| !is_body(line)).is_some_and(is_header);
        }
        rest
    }
}

fn is_header(line: &str) -> bool {
    line.contains("-----BEGIN ") && line.trim_end().ends_with("PRIVATE KEY-----")
}

fn is_body(line: &str) -> bool {
    line.trim().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
}
