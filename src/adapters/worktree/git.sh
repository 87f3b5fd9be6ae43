#!/bin/sh
# The `git` of an agent in a worktree. All worktrees of a repository share one stash, so the agent's
# `git stash pop` could take the user's entry. Here `git stash` gets a stash of its own.
git=@GIT@ worktree=@WORKTREE@

is_stash_in_worktree() (
    while :; do
        case $1 in
        -C) cd "${2:-.}" && shift 2 || exit ;;
        -c) shift 2 || exit ;;
        -*) shift ;;
        *) break ;;
        esac
    done
    [ "$1" = stash ] && [ "$("$git" rev-parse --show-toplevel)" = "$worktree" ]
) 2>/dev/null

is_stash_in_worktree "$@" || exec "$git" "$@"

# A git folder with refs of its own, and all else from the real one.
own=${0%/*}/stash.git
real() { "$git" -C "$worktree" rev-parse --path-format=absolute "$@"; }
if [ ! -d "$own" ]; then
    "$git" init --quiet --bare --template= --object-format="$(real --show-object-format)" "$own"
    "$git" config --file "$own/config" include.path "$(real --git-path config)"
    ln -s "$(real --git-path info)" "$(real --git-common-dir)/lfs" "$own"
fi
GIT_INDEX_FILE=$(real --git-path index) GIT_OBJECT_DIRECTORY=$(real --git-path objects)
commit=$(real HEAD)
export GIT_DIR="$own" GIT_WORK_TREE="$worktree" GIT_INDEX_FILE GIT_OBJECT_DIRECTORY
"$git" update-ref --no-deref HEAD "$commit"
exec "$git" -c specorch.stash=own "$@"
