//! `policy.md` in CEL: for each bot, the cases that wake it. `KIND` stands for GitHub's event header.

const CASES: [(&str, &[&str]); 5] = [
    (
        "builds",
        &[
            r#"KIND in ["check_run", "check_suite", "workflow_job", "workflow_run"] && event.action == "completed"
               && event[KIND].conclusion in ["failure", "timed_out"]"#,
            r#"KIND == "status" && event.state in ["failure", "error"]"#,
        ],
    ),
    (
        "approvals",
        &[
            r#"KIND in ["deployment_review", "deployment_protection_rule"] && event.action == "requested""#,
            r#"KIND == "workflow_job" && event.action == "waiting""#,
            r#"KIND == "workflow_run" && event.workflow_run.conclusion == "action_required""#,
        ],
    ),
    (
        "security",
        &[
            r#"KIND == "code_scanning_alert" && event.action in ["created", "reopened", "reopened_by_user"]
               && event.alert.rule.severity in ["warning", "error"]"#,
            r#"KIND in ["dependabot_alert", "secret_scanning_alert", "repository_vulnerability_alert"]
               && event.action in ["create", "created", "reopen", "reopened", "auto_reopened", "reintroduced"]"#,
            r#"KIND == "public""#,
            r#"KIND == "repository" && event.action == "publicized""#,
        ],
    ),
    (
        "reviews",
        &[r#"KIND == "pull_request" && event.action == "review_requested" && !event.pull_request.draft"#],
    ),
    (
        "bugs",
        &[r#"KIND == "issues" && event.action == "opened" && event.issue.labels.exists(l, l.name == "bug")"#],
    ),
];

/// Each watching bot with its `when`, on one line.
pub fn filters() -> [(&'static str, String); 5] {
    CASES.map(|(bot, cases)| {
        let when = format!("({})", cases.join(") || (")).replace("KIND", r#"headers["x-github-event"]"#);
        (bot, when.split_whitespace().collect::<Vec<_>>().join(" "))
    })
}
