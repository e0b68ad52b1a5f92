"""As much of GitHub as the real `gh` needs, on loopback, in front of bare repositories."""

import json
import os
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

HOST = "github.localhost"


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self):
        github = self.server.github
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        path = urlsplit(self.path).path
        if github.error:
            status, result = github.error, {"message": "Not today"}
        elif path == "/graphql":
            status, result = 200, github.graphql(body["query"], body.get("variables") or {})
        else:
            result = github.rest(path, body)
            status, result = (404, {"message": "Not Found"}) if result is None else (200, result)
        data = json.dumps(result).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = answer


class HostedRepository:
    """Its pull requests are from `wip/main` into `main`."""

    def __init__(self, name, bare):
        self.name, self.bare, self.url = name, bare, f"https://{HOST}/{name}.git"
        self.settings = {"allow_auto_merge": True, "permissions": {"pull": True, "push": True}}
        self.pulls, self.rules, self.requires_check = [], [], True
        self.looks_until_done = None
        """How often a running check is looked at before it ends. None is never."""
        self.conclusion = "SUCCESS"
        """None for a check that never reports."""
        self.checked_heads = []
        self._looks = 0

    def git(self, *arguments, check=True):
        identity = ["-c", "user.name=GitHub", "-c", "user.email=github@localhost"]
        done = subprocess.run(["git", *identity, *arguments], cwd=self.bare, capture_output=True, text=True, check=check)  # fmt: skip
        return done.stdout.strip()

    def head(self, branch="wip/main"):
        return self.git("rev-parse", "--verify", "--quiet", branch, check=False)

    def merge(self, pull, method):
        """A rebase replays each commit that the pull request lists, as GitHub's does."""
        self.node(pull)
        pull["listed"] = self.git("rev-list", "--reverse", "--no-merges", "main..wip/main").split()
        work = f"{self.bare}-work"
        self.git("worktree", "add", "--detach", work, "main")
        if method == "REBASE":
            self.git("-C", work, "cherry-pick", *pull["listed"])
        else:
            how = "--squash" if method == "SQUASH" else "--no-ff"
            self.git("-C", work, "merge", "--no-commit", how, "wip/main")
            self.git("-C", work, "commit", "--message", f"Pull request {pull['number']}")
        self.git("-C", work, "update-ref", "refs/heads/main", "HEAD")
        self.git("worktree", "remove", work)
        pull["state"] = "MERGED"

    def checks(self, pull):
        if not (self.requires_check and self.conclusion):
            return []
        if self.head() not in self.checked_heads:
            self.checked_heads.append(self.head())
            self._looks = 0
        self._looks += 1
        status = {"status": "IN_PROGRESS"}
        if self.looks_until_done is not None and self._looks > self.looks_until_done:
            status = {"status": "COMPLETED", "conclusion": self.conclusion}
            queued = pull["autoMergeRequest"]
            if self.conclusion == "SUCCESS" and queued and pull["state"] == "OPEN":
                self.merge(pull, queued["mergeMethod"])
        return [{"__typename": "CheckRun", "name": "ci", "isRequired": True, **status}]

    def node(self, pull):
        if pull["state"] == "OPEN":
            pull["headRefOid"] = self.head()
        commits = {"nodes": [{"commit": {"oid": pull["headRefOid"]}}]}
        state = "BLOCKED" if self.requires_check else "CLEAN"
        return {"mergeStateStatus": state, "commits": commits} | pull

    def create(self, given):
        if not self.head(given["headRefName"]):
            raise LookupError("Head ref must be a branch")
        number = len(self.pulls) + 1
        pull = {"id": f"{self.name}#{number}", "number": number, "url": f"http://{HOST}/{self.name}/pull/{number}"}  # fmt: skip
        fixed = {"state": "OPEN", "isCrossRepository": False, "autoMergeRequest": None}
        named = {key: given[key] for key in ("body", "baseRefName", "headRefName")}
        self.pulls.append(pull | fixed | named | {"headRefOid": self.head()})
        return {"createPullRequest": {"pullRequest": {key: pull[key] for key in ("id", "url")}}}


class MockGitHub:
    def __init__(self, home):
        self.repositories = {}
        self.error = None
        """An HTTP status with which to answer everything."""
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.github = self
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        proxy = f"http://127.0.0.1:{self._server.server_port}"
        self.environment = {
            "HOME": str(home),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GH_HOST": HOST,
            "GH_TOKEN": "dummy-token",
            "GH_TELEMETRY": "false",
            "DO_NOT_TRACK": "1",
            "HTTP_PROXY": proxy,
            "HTTPS_PROXY": proxy,
            "NO_PROXY": "127.0.0.1",
        }

    def host(self, name, project, bare):
        """A copy of the project, which the project's git finds under its address on GitHub."""
        hosted = self.repositories[name] = HostedRepository(name, bare)
        project.git("clone", "--quiet", "--bare", ".", str(bare))
        project.git("config", f"url.{bare}.insteadOf", hosted.url)
        return hosted

    def rest(self, path, body):
        _, _, owner, name, *rest = path.split("/")
        hosted = self.repositories.get(f"{owner}/{name}")
        match rest if hosted else None:
            case []:
                return hosted.settings
            case ["pulls", number]:
                return hosted.pulls[int(number) - 1].update(body=body["body"]) or {}
            case ["rules", "branches", _]:
                return hosted.rules
            case ["branches", branch] if hosted.head(branch):
                contexts = ["ci"] * hosted.requires_check
                return {"protection": {"required_status_checks": {"contexts": contexts}}}
        return None

    def graphql(self, query, variables):
        try:
            return {"data": self._data(query, variables | variables.get("input", {}))}
        except LookupError as error:
            return {"errors": [{"message": f"Could not resolve: {error}"}]}

    def _data(self, query, given):
        operation = re.search(r"(?:query|mutation) (\w+)", query)[1]
        if "__type(" in query:
            return {}
        named = given.get("id") or given.get("pullRequestId") or given.get("repositoryId")
        name, _, number = (named or f"{given['owner']}/{given.get('repo') or given['name']}").partition("#")  # fmt: skip
        hosted, number = self.repositories[name], number or given.get("pr_number")
        pull = number and hosted.pulls[int(number) - 1]
        if operation == "RepositoryInfo":
            owner, short = name.split("/")
            return {"repository": {"id": name, "name": short, "owner": {"login": owner}, "defaultBranchRef": {"name": "main"}, "viewerPermission": "WRITE"}}  # fmt: skip
        if operation in ("PullRequestList", "PullRequestForBranch"):
            states = given.get("state") or given.get("states")
            nodes = [hosted.node(one) for one in hosted.pulls[::-1] if one["state"] in states]
            return {"repository": {"pullRequests": {"nodes": nodes, "totalCount": len(nodes)}}}
        if operation == "PullRequestByNumber":
            return {"repository": {"pullRequest": hosted.node(pull)}}
        if operation == "PullRequestStatusChecks":
            contexts = {"nodes": hosted.checks(pull), "pageInfo": {"hasNextPage": False}}
            commit = {"commit": {"statusCheckRollup": {"contexts": contexts}}}
            return {"node": {"statusCheckRollup": {"nodes": [commit]}}}
        if "createPullRequest" in query:
            return hosted.create(given)
        if "enablePullRequestAutoMerge" in query:
            pull["autoMergeRequest"] = {"mergeMethod": given["mergeMethod"]}
        elif "mergePullRequest" in query:
            hosted.merge(pull, given["mergeMethod"])
        return {}

    def close(self):
        self._server.shutdown()
        self._server.server_close()
