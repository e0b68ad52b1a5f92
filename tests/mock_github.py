"""As much of GitHub as the real `gh` needs, on loopback, in front of a bare repository."""

import json
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self):
        github = self.server.github
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        if self.path.endswith("/graphql"):
            result = {"data": github.graphql(body["query"], body.get("variables") or {})}
        elif "/pulls/" in self.path:
            result = github.pulls[-1].update(body=body["body"]) or {}
        elif "/rules/" in self.path:
            result = []
        else:
            result = {
                "protection": {
                    "required_status_checks": {"contexts": ["ci"] * github.requires_check}
                }
            }
        data = json.dumps(result).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = answer


class MockGitHub:
    def __init__(self, bare, merge, home):
        """`merge` puts the wip branch on the base."""
        self.bare, self.merge = bare, merge
        self.pulls, self.requires_check = [], True
        self.looks_until_green = None
        """How often a running check is looked at before it passes. None is never."""
        self.checked_heads = []
        self._looks = 0
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.github = self
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        self.environment = {
            "HOME": str(home),
            "GH_HOST": "github.localhost",
            "GH_REPO": "github.localhost/owner/name",
            "GH_TOKEN": "dummy-token",
            "GH_TELEMETRY": "false",
            "DO_NOT_TRACK": "1",
            "HTTP_PROXY": f"http://127.0.0.1:{self._server.server_port}",
        }

    def head(self):
        return subprocess.check_output(
            ["git", "rev-parse", "wip/main"], cwd=self.bare, text=True
        ).strip()

    def _check(self, pull):
        if self.head() not in self.checked_heads:
            self.checked_heads.append(self.head())
            self._looks = 0
        self._looks += 1
        is_green = self.looks_until_green is not None and self._looks > self.looks_until_green
        if is_green and pull["autoMergeRequest"] and pull["state"] == "OPEN":
            self._merge(pull)
        status = (
            {"status": "COMPLETED", "conclusion": "SUCCESS"}
            if is_green
            else {"status": "IN_PROGRESS"}
        )
        return {"__typename": "CheckRun", "name": "ci", "isRequired": True, **status}

    def _merge(self, pull):
        pull["state"] = "MERGED"
        self.merge()

    def _node(self, pull):
        commit = {"commit": {"oid": self.head()}}
        state = "BLOCKED" if self.requires_check else "CLEAN"
        return pull | {
            "headRefOid": self.head(),
            "mergeStateStatus": state,
            "commits": {"nodes": [commit]},
        }

    def graphql(self, query, variables):
        name = re.search(r"(?:query|mutation) (\w+)", query)[1]
        opened = [self._node(pull) for pull in self.pulls if pull["state"] == "OPEN"]
        if name == "RepositoryInfo":
            return {"repository": {"id": "R", "name": "name", "owner": {"login": "owner"}, "defaultBranchRef": {"name": "main"}, "viewerPermission": "WRITE"}}  # fmt: skip
        if name in ("PullRequestList", "PullRequestForBranch"):
            return {"repository": {"pullRequests": {"nodes": opened, "totalCount": len(opened)}}}
        if name == "PullRequestByNumber":
            return {
                "repository": {"pullRequest": self._node(self.pulls[variables["pr_number"] - 1])}
            }
        if name == "PullRequestStatusChecks":
            contexts = {
                "nodes": [self._check(self.pulls[-1])] if self.requires_check else [],
                "pageInfo": {"hasNextPage": False},
            }
            return {
                "node": {
                    "statusCheckRollup": {
                        "nodes": [{"commit": {"statusCheckRollup": {"contexts": contexts}}}]
                    }
                }
            }
        if "createPullRequest" in query:
            number = len(self.pulls) + 1
            given = {key: variables["input"][key] for key in ("body", "baseRefName", "headRefName")}
            self.pulls.append({"id": f"P{number}", "number": number, "url": f"http://github.localhost/owner/name/pull/{number}", "state": "OPEN", "isCrossRepository": False, "autoMergeRequest": None, **given})  # fmt: skip
            return {
                "createPullRequest": {
                    "pullRequest": {key: self.pulls[-1][key] for key in ("id", "url")}
                }
            }
        if "enablePullRequestAutoMerge" in query:
            self.pulls[-1]["autoMergeRequest"] = {"mergeMethod": variables["input"]["mergeMethod"]}
        elif "mergePullRequest" in query:
            self._merge(self.pulls[-1])
        return {}

    def close(self):
        self._server.shutdown()
        self._server.server_close()
