//! `mcp`, in the fleet's file and in a bot's.

use baton_protocol::Secret;

use crate::{SCOUT, assert_one_problem, environment, fleet};

#[test]
fn a_grant_brings_the_tool_and_only_credentials_are_scrubbed() {
    let servers = "mcp:
  local: { command: server, env: { KEY: '${KEY}', HOME: '${HOME}', MODE: plain, STORED: '{{secret:Kept}}' } }
  far: { url: 'https://mcp.example.org/mcp/?key=in-query', headers: { Authorization: 'Token ${OTHER}' } }";
    let scout = format!("{SCOUT}mcp: [Local, far/get_*]");
    let variables = environment().with("KEY", "the-key").with("OTHER", "other").with("HOME", "/home/ann");
    let fleet = fleet(&[("fleet.yaml", servers), ("scout.yaml", &scout)], &variables);

    assert_eq!(fleet.bots["scout"].tools, ["mcp"]);
    assert_eq!(fleet.mcp["local"].secret_names(), ["kept"]);
    assert_eq!(fleet.secrets(), ["key=in-query", "Token other", "the-key", "other"].map(Secret::from));
    let view = fleet.to_json();
    assert_eq!(view["bots"]["scout"]["mcp"], serde_json::json!(["local", "far/get_*"]));
    assert_eq!(view["mcp"]["far"]["url"], "https://mcp.example.org/mcp/");
    assert!(!view.to_string().contains("the-key"));
}

#[test]
fn each_mistake_is_one_problem() {
    let servers = [
        ("{ timeout: 1m }", "2: mcp.it", "exactly one of `command` and `url`"),
        ("{ command: a, url: 'https://a.example' }", "2: mcp.it", "exactly one of"),
        ("{ command: a, token: b }", "2: mcp.it.token", "no effect without `url`"),
        ("{ command: a, args: ['{{secret:b}}'] }", "2: mcp.it.args[0]", "pass it in `env`"),
        ("{ command: a, env: { A-B: c } }", "2: mcp.it.env.A-B", "cannot be a name"),
        ("{ url: 'https://me:word@a.example' }", "2: mcp.it.url", "`token` or `headers`"),
        ("{ url: 'ws://a.example' }", "2: mcp.it.url", "https://"),
        (
            "{ url: 'https://a.example', oauth: { client_secret: b } }",
            "2: mcp.it.oauth.client_secret",
            "`client_id`",
        ),
    ];
    assert_one_problem("fleet.yaml", "mcp:\n  it: ", &servers);
    let grants = [
        ("mcp: [github]", "3: mcp[0]", "no MCP server named `github`"),
        ("tools: [mcp]", "3: tools[0]", "name the servers"),
    ];
    assert_one_problem("scout.yaml", SCOUT, &grants);
}
