//! Turns paths into the user's checkout into the same paths into a worktree.

use std::path::{Path, PathBuf};

use super::Worktree;
use crate::adapters::files::normalized;

impl Worktree {
    pub(super) fn relocated_path(&self, path: &Path) -> PathBuf {
        let path = self.by_real_name(path);
        let inside =
            path.strip_prefix(&self.origin).ok().filter(|_| !path.starts_with(&self.folder));
        inside.map_or_else(|| path.clone(), |rest| self.top.iter().chain(rest).collect())
    }

    /// `path` as it starts from the user's checkout, if a symlink on the way leads there.
    pub(super) fn by_real_name(&self, path: &Path) -> PathBuf {
        let resolved = |start: &Path| {
            let real = start.canonicalize().ok().filter(|it| it.starts_with(&self.origin))?;
            Some(real.iter().chain(path.strip_prefix(start).ok()?).collect())
        };
        let is_elsewhere = path.is_absolute() && !path.starts_with(&self.origin);
        let real = path.ancestors().filter(|_| is_elsewhere).filter_map(resolved).last();
        real.unwrap_or_else(|| path.to_owned())
    }

    /// The target for a copy of the symlink `link`.
    pub(super) fn relocated_link(&self, link: &Path, target: &Path) -> PathBuf {
        let absolute = normalized(&link.with_file_name(target));
        match target.is_relative() && absolute.starts_with(&self.origin) {
            true => target.to_owned(),
            false => self.relocated_path(&absolute),
        }
    }

    /// `None` if the text does not name the user's checkout.
    pub(super) fn relocated_text(&self, text: &str) -> Option<String> {
        let (origin, top) = (self.origin.to_str()?, self.top.to_str()?);
        let is_name_part = |c: char| c.is_alphanumeric() || "._-".contains(c);
        let (mut relocated, mut copied) = (String::new(), 0);
        for (start, _) in text.match_indices(origin) {
            let end = start + origin.len();
            let is_other_path =
                text[..start].ends_with(is_name_part) || text[end..].starts_with(is_name_part);
            if !is_other_path && !text[start..].starts_with(top) {
                relocated.extend([&text[copied..start], top]);
                copied = end;
            }
        }
        (copied > 0).then(|| relocated + &text[copied..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn worktree() -> Worktree {
        Worktree {
            origin: "/src/app".into(),
            folder: "/w".into(),
            top: "/w/app".into(),
            project: "/w/app".into(),
        }
    }

    #[test]
    fn only_whole_paths_are_relocated() {
        let text =
            "#!/src/app/bin/py '/src/app' file:///src/app /src/app2 /src/app.old /usr/src/app";
        let expected = "#!/w/app/bin/py '/w/app' file:///w/app /src/app2 /src/app.old /usr/src/app";
        assert_eq!(worktree().relocated_text(text).unwrap(), expected);
        assert_eq!(worktree().relocated_text("/src/apple"), None);
    }

    #[test]
    fn a_link_leads_into_the_worktree_or_to_the_same_place_outside() {
        let cases = [
            ("../packages/a", "../packages/a"),
            ("/src/app/packages/a", "/w/app/packages/a"),
            ("../../sibling", "/src/sibling"),
            ("/usr/bin/python3", "/usr/bin/python3"),
        ];
        for (target, expected) in cases {
            let link =
                worktree().relocated_link("/src/app/node_modules/a".as_ref(), target.as_ref());
            assert_eq!(link, Path::new(expected));
        }
    }
}
