//! Reconciles the user's arguments with ours, since most programs refuse a flag given twice.

use super::access::Access;

/// What a flag means to us.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    /// We depend on its value, so the user's is dropped.
    Reserved,
    /// It chooses the model, in place of `agent.model`.
    Model,
    /// It chooses how much is permitted, in place of our choice. Read-only roles drop it.
    Mode,
    /// It permits more than we do. Read-only roles drop it.
    Grant,
    /// It permits everything, so we add no rules. Read-only roles drop it.
    Bypass,
}

/// How many of the following words belong to a flag.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Nothing,
    One,
    Many,
}

/// A flag's spellings, its values and its meaning.
#[derive(Debug, Clone, Copy)]
pub struct Flag(pub &'static [&'static str], pub Takes, pub Meaning);

impl Flag {
    /// How many of the words after `word` belong to it, if `word` is this flag.
    fn values_after(&self, word: &str) -> Option<Takes> {
        let Self(names, takes, _) = *self;
        names.iter().find_map(|name| match word.strip_prefix(name)? {
            "" => Some(takes),
            value if value.starts_with('=') => Some(Takes::Nothing),
            _ if is_short(name) && takes != Takes::Nothing => Some(Takes::Nothing),
            _ => None,
        })
    }
}

fn is_short(flag: &str) -> bool {
    !flag.starts_with("--")
}

/// The words of `agent.command` and `agent.args` that a role keeps.
#[derive(Debug, Default)]
pub struct UserArguments {
    pub command: Vec<String>,
    pub args: Vec<String>,
    meanings: Vec<Meaning>,
}

impl UserArguments {
    pub fn sift(command: &[String], args: &[String], flags: &[Flag], access: Access) -> Self {
        let mut meanings = Vec::new();
        let mut sift = |words: &[String], may_be_flag: fn(&str) -> bool| {
            let mut kept = Vec::new();
            let mut words = words.iter().cloned().peekable();
            while let Some(word) = words.next() {
                let known = flags.iter().find_map(|flag| Some((flag.values_after(&word)?, flag.2)));
                let Some((takes, meaning)) = known.filter(|_| may_be_flag(&word)) else {
                    kept.push(word);
                    continue;
                };
                let values: Vec<String> = match takes {
                    Takes::Nothing => Vec::new(),
                    Takes::One => words.next().into_iter().collect(),
                    Takes::Many => {
                        std::iter::from_fn(|| words.next_if(|next| !next.starts_with('-')))
                            .collect()
                    }
                };
                let is_kept = match meaning {
                    Meaning::Reserved => false,
                    Meaning::Model => true,
                    Meaning::Mode | Meaning::Grant | Meaning::Bypass => access > Access::Read,
                };
                if is_kept {
                    meanings.push(meaning);
                    kept.push(word);
                    kept.extend(values);
                }
            }
            kept
        };
        // In `command`, a short flag is a wrapper's, as in `npx -y` and `nix-shell -p`.
        let command = sift(command, |word| !is_short(word));
        let args = sift(args, |_| true);
        Self { command, args, meanings }
    }

    /// Whether a flag with this meaning was kept.
    pub fn gives(&self, meaning: Meaning) -> bool {
        self.meanings.contains(&meaning)
    }

    /// Whether the user has chosen how much is permitted.
    pub fn chooses_mode(&self) -> bool {
        self.gives(Meaning::Mode) || self.gives(Meaning::Bypass)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FLAGS: [Flag; 4] = [
        Flag(&["--format"], Takes::One, Meaning::Reserved),
        Flag(&["-s", "--sandbox"], Takes::One, Meaning::Mode),
        Flag(&["--allow"], Takes::Many, Meaning::Grant),
        Flag(&["-y", "--yolo"], Takes::Nothing, Meaning::Bypass),
    ];

    fn sift(command: &str, args: &str, access: Access) -> UserArguments {
        let words = |line: &str| line.split_whitespace().map(String::from).collect::<Vec<_>>();
        UserArguments::sift(&words(command), &words(args), &FLAGS, access)
    }

    #[test]
    fn a_read_only_role_drops_permissions_in_every_spelling() {
        let args = "-s all -sall --sandbox=all --allow a b --fast -y --sandboxed --allow";
        let user = sift("npx -y tool --yolo", args, Access::Read);
        assert_eq!(user.command, ["npx", "-y", "tool"]);
        assert_eq!(user.args, ["--fast", "--sandboxed"]);
        assert!(!user.chooses_mode());
    }

    #[test]
    fn an_editing_role_keeps_all_but_the_reserved() {
        let user = sift("tool", "--format text --allow a b -s all", Access::Develop);
        assert_eq!(user.args, ["--allow", "a", "b", "-s", "all"]);
        assert!(user.chooses_mode() && !user.gives(Meaning::Bypass));
    }
}
