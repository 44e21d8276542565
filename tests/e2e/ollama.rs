//! A real Ollama server, with a tiny real model.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt as _, BufReader};
use tokio::process::{Child, Command};

use crate::harness::Baton;

/// Ollama takes a model to have tools if its template shows them.
const WITH_TOOLS: &str = r#"TEMPLATE """{{ if .Tools }}<|im_start|>system
Tools: {{ .Tools }}<|im_end|>
{{ end }}{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}{{ range .ToolCalls }}<tool_call>{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}</tool_call>{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER num_ctx 1024"#;

fn ollama(baton: &Baton, arguments: &[&str]) -> Command {
    let mut command = Command::new(variable("BATON_TEST_OLLAMA"));
    command.args(arguments).env_clear().stdin(Stdio::null()).kill_on_drop(true);
    // A store that Baton cannot find on the disk, so that it has to ask.
    command.env("HOME", baton.path("ollama")).env("OLLAMA_MODELS", baton.path("ollama/store"));
    command.env("OLLAMA_HOST", baton.variable("OLLAMA_HOST")).env("OLLAMA_NO_CLOUD", "1");
    command
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run tests/run"))
}

/// The server's process group, which holds the processes that run its models.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        if let Some(id) = self.0.id() {
            std::process::Command::new("sh")
                .args(["-c", "kill -KILL -\"$0\"", &id.to_string()])
                .status()
                .ok();
        }
    }
}

async fn serve(baton: &mut Baton) -> Server {
    let mut server = Server(
        ollama(baton, &["serve"])
            .process_group(0)
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let mut log = BufReader::new(server.0.stderr.take().unwrap()).lines();
    loop {
        let line = log.next_line().await.unwrap().expect("Ollama ended before it listened");
        if let Some((_, rest)) = line.split_once("Listening on ") {
            baton.set("OLLAMA_HOST", rest.split(' ').next().unwrap());
            tokio::spawn(async move { while let Ok(Some(_)) = log.next_line().await {} });
            return server;
        }
    }
}

async fn create(baton: &Baton, name: &str, modelfile: &str) {
    std::fs::write(baton.path("Modelfile"), modelfile).unwrap();
    let created = ollama(baton, &["create", name]).current_dir(baton.path("")).output().await.unwrap();
    assert!(created.status.success(), "{}", String::from_utf8_lossy(&created.stderr));
}

async fn default_model(baton: &Baton) -> Value {
    let fleet: Value = serde_json::from_str(&baton.run(&["check", "--json"]).await.success()).unwrap();
    ["name", "tools", "context"].into_iter().map(|key| fleet["models"]["default"][key].clone()).collect()
}

#[tokio::test]
#[ignore = "needs Ollama and a model; run tests/run"]
async fn ollama_names_its_models_and_cuts_no_prompt_unseen() {
    let mut baton = Baton::new().await;
    let _server = serve(&mut baton).await;
    baton.write("fleet.yaml", &baton.web_yaml());
    baton.bot("ada", "");
    // One thread, since Ollama counts the host's cores and not this container's.
    let from = variable("BATON_TEST_OLLAMA_MODEL");
    let settings = "PARAMETER temperature 0\nPARAMETER num_thread 1";
    create(&baton, "plain", &format!("FROM {from}\n{settings}")).await;
    assert_eq!(default_model(&baton).await, json!(["plain:latest", false, 8192]));
    let said = baton.run(&["ask", "ada", "What is the capital of France?"]).await.success();
    assert!(said.contains("Paris"), "{said}");

    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let loaded = client.get(format!("http://{}/api/ps", baton.variable("OLLAMA_HOST"))).send().await.unwrap();
    assert_eq!(loaded.json::<Value>().await.unwrap()["models"][0]["context_length"], 8192);

    // Ollama has written a GGUF of its own, which the embedded model reads too.
    let blobs = std::fs::read_dir(baton.path("ollama/store/blobs")).unwrap().map(|blob| blob.unwrap().path());
    let gguf = blobs.max_by_key(|blob| blob.metadata().unwrap().len()).unwrap();
    baton.bot("eve", &format!("model: embedded/{}", gguf.display()));
    baton.set("RAYON_NUM_THREADS", "1");
    let said = baton.run(&["ask", "eve", "What is the capital of France?"]).await.success();
    assert!(said.contains("Paris"), "{said}");

    create(&baton, "able", &format!("FROM plain\n{WITH_TOOLS}")).await;
    assert_eq!(default_model(&baton).await, json!(["able:latest", true, 1024]));
    let entry = "{ name: ollama/able, max_output: 16 }";
    baton.write("fleet.yaml", &format!("{}models:\n  default: {entry}", baton.web_yaml()));
    let report = baton.run(&["doctor"]).await.success();
    assert!(report.contains("answered in"), "{report}");

    // Each digit is a token, so Baton expects this to fit, and only Ollama can tell that it does not.
    let entry = "{ name: ollama/plain, context: 1024, max_output: 16 }";
    baton.write("fleet.yaml", &format!("{}models:\n  default: {entry}", baton.web_yaml()));
    baton.bot("ada", &format!("  {}", "1234567890".repeat(120)));
    let refused = baton.run(&["ask", "ada", "Hello"]).await;
    assert!(refused.stderr.contains("found the prompt too long"), "{refused:?}");
}
