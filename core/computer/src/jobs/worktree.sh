# shellcheck shell=sh
# Gives a task its own worktree, if DIR is in a repository. Its last line is the folder to work in.
#   DIR NAME
set -eu
export GIT_CEILING_DIRECTORIES="${PWD%/*}"
cd -- "$1"
if git rev-parse --quiet --verify HEAD >/dev/null 2>&1; then
  within=$(git rev-parse --show-prefix)
  cd "$(git rev-parse --show-toplevel)"
  tree=.worktrees/$2
  if [ ! -d "$tree" ]; then
    mkdir -p .worktrees
    echo '*' >.worktrees/.gitignore
    # A sandbox sees the repository under another path. So the link to it is relative, and git may not prune it.
    git worktree add --quiet --lock -B "baton/$2" "$tree" "$(git rev-parse --quiet --verify "baton/$2" || echo HEAD)"
    [ ! -d .git ] || echo "gitdir: ../../.git/worktrees/$2" >"$tree/.git"
  fi
  mkdir -p "$tree/$within"
  cd "$tree/$within"
fi
pwd
