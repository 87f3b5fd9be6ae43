//! Merges the user's arguments with ours, since most programs reject a repeated flag.

use super::access::AgentAccess;

/// How a flag in the user's arguments is treated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FlagKind {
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

/// How many values a flag takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FlagArity {
    Zero,
    One,
    Many,
}

/// A flag's spellings, arity and kind.
#[derive(Debug, Clone, Copy)]
pub struct KnownFlag(pub &'static [&'static str], pub FlagArity, pub FlagKind);

impl KnownFlag {
    /// The number of values that follow `word`, if `word` is this flag.
    fn values_after(&self, word: &str) -> Option<FlagArity> {
        let Self(names, arity, _) = *self;
        names.iter().find_map(|name| match word.strip_prefix(name)? {
            "" => Some(arity),
            value if value.starts_with('=') => Some(FlagArity::Zero),
            _ if is_short(name) && arity != FlagArity::Zero => Some(FlagArity::Zero),
            _ => None,
        })
    }
}

fn is_short(flag: &str) -> bool {
    !flag.starts_with("--")
}

/// The arguments from `agent.command` and `agent.args` that are kept for a role.
#[derive(Debug, Default)]
pub struct UserArguments {
    pub command: Vec<String>,
    pub args: Vec<String>,
    kinds: Vec<FlagKind>,
}

impl UserArguments {
    pub fn filter(
        command: &[String],
        args: &[String],
        flags: &[KnownFlag],
        access: AgentAccess,
    ) -> Self {
        let mut kinds = Vec::new();
        let mut filter = |words: &[String], may_be_flag: fn(&str) -> bool| {
            let mut kept = Vec::new();
            let mut words = words.iter().cloned().peekable();
            while let Some(word) = words.next() {
                let known = flags.iter().find_map(|flag| Some((flag.values_after(&word)?, flag.2)));
                let Some((arity, kind)) = known.filter(|_| may_be_flag(&word)) else {
                    kept.push(word);
                    continue;
                };
                let values: Vec<String> = match arity {
                    FlagArity::Zero => Vec::new(),
                    FlagArity::One => words.next().into_iter().collect(),
                    FlagArity::Many => {
                        std::iter::from_fn(|| words.next_if(|next| !next.starts_with('-')))
                            .collect()
                    }
                };
                let is_kept = match kind {
                    FlagKind::Reserved => false,
                    FlagKind::Model => true,
                    FlagKind::Mode | FlagKind::Grant | FlagKind::Bypass => {
                        access > AgentAccess::Read
                    }
                };
                if is_kept {
                    kinds.push(kind);
                    kept.push(word);
                    kept.extend(values);
                }
            }
            kept
        };
        // In `command`, a short flag belongs to a wrapper, as in `npx -y` and `nix-shell -p`.
        let command = filter(command, |word| !is_short(word));
        let args = filter(args, |_| true);
        Self { command, args, kinds }
    }

    /// Whether a flag of this kind was kept.
    pub fn has(&self, kind: FlagKind) -> bool {
        self.kinds.contains(&kind)
    }

    /// Whether the user passes this long flag or subcommand.
    pub fn passes(&self, flag: &str) -> bool {
        self.command.iter().chain(&self.args).any(|word| word.split('=').next() == Some(flag))
    }

    /// Whether the user has chosen a permission mode.
    pub fn chooses_mode(&self) -> bool {
        self.has(FlagKind::Mode) || self.has(FlagKind::Bypass)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FLAGS: [KnownFlag; 4] = [
        KnownFlag(&["--format"], FlagArity::One, FlagKind::Reserved),
        KnownFlag(&["-s", "--sandbox"], FlagArity::One, FlagKind::Mode),
        KnownFlag(&["--allow"], FlagArity::Many, FlagKind::Grant),
        KnownFlag(&["-y", "--yolo"], FlagArity::Zero, FlagKind::Bypass),
    ];

    fn filter(command: &str, args: &str, access: AgentAccess) -> UserArguments {
        let words = |line: &str| line.split_whitespace().map(String::from).collect::<Vec<_>>();
        UserArguments::filter(&words(command), &words(args), &FLAGS, access)
    }

    #[test]
    fn a_read_only_role_drops_permissions_in_every_spelling() {
        let args = "-s all -sall --sandbox=all --allow a b --fast -y --sandboxed --allow";
        let user = filter("npx -y tool --yolo", args, AgentAccess::Read);
        assert_eq!(user.command, ["npx", "-y", "tool"]);
        assert_eq!(user.args, ["--fast", "--sandboxed"]);
        assert!(!user.chooses_mode());
    }

    #[test]
    fn an_editing_role_keeps_all_but_the_reserved() {
        let user = filter("tool", "--format text --allow a b -s all", AgentAccess::Develop);
        assert_eq!(user.args, ["--allow", "a", "b", "-s", "all"]);
        assert!(user.chooses_mode() && !user.has(FlagKind::Bypass));
    }
}
