"""What has landed and is not published yet."""

from loops.repository.branch import choose_branch
from loops.repository.commits import log
from loops.repository.project import Project
from loops.repository.remote import Remote
from loops.state.folder import StateFolder
from loops.state.run_status import read_status


def backlog(project: Project, state: StateFolder) -> str:
    """A sentence for the user, by what was last seen of the remote. Empty if nothing waits."""
    config, git = project.config, project.git
    if not config.push or config.dry_run:
        return ""
    branch = choose_branch(project)
    remote, tip = Remote(branch, config.remote), branch.owned_tip
    merged = [remote.base or branch.base_commit, git.commit_of(branch.ref("merged"))]
    waiting = {commit.id for commit in log(git, [tip], merged) if commit.is_edit}
    if unpushed := len(waiting.intersection(git.walk([tip], [remote.wip, *merged]))):
        edits = "1 edit is" if unpushed == 1 else f"{unpushed} edits are"
        return f"Unpublished: {edits} not pushed to `{remote.wip_name}`. See `leanloop status`."
    if waiting and config.auto_merge:
        status = read_status(state)
        request = status and status.publication and status.publication.pull_request
        return f"Unpublished: pushed, but not merged yet. See {request or '`leanloop status`'}"
    return ""
