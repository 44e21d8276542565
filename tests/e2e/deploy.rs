//! What is in `deploy/`: the Helm chart, whose tests are in `tests/cluster`, and the release archive.

use std::path::Path;
use std::process::Command;

use baton_fakes::model::says;

use crate::harness::Baton;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const BINARY: &str = env!("CARGO_BIN_EXE_baton");

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// In a network with nothing but loopback.
fn cluster_tests(module: &str) {
    let programs =
        std::env::var("BATON_TEST_KUBERNETES").expect("BATON_TEST_KUBERNETES is not set; run tests/run");
    let python = std::env::var("BATON_TEST_PYTHON").expect("BATON_TEST_PYTHON is not set; run tests/run");
    let home = tempfile::tempdir().unwrap();
    output(
        Command::new("bwrap")
            .args([
                "--dev-bind",
                "/",
                "/",
                "--unshare-net",
                "--unshare-pid",
                "--proc",
                "/proc",
                "--die-with-parent",
            ])
            .args([&python, "-B", "-m", "unittest", module])
            .current_dir(Path::new(ROOT).join("tests/cluster"))
            .env_clear()
            .env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap()))
            .env("HOME", home.path())
            .env("BATON_BINARY", BINARY),
    );
}

#[test]
#[ignore = "needs Helm; run tests/run"]
fn the_chart_renders_right_values_and_names_wrong_ones() {
    cluster_tests("test_values");
}

#[test]
#[ignore = "needs Helm, etcd and Kubernetes; run tests/run"]
fn the_chart_installs_and_upgrades_and_its_pods_answer() {
    cluster_tests("test_install");
}

#[test]
fn the_chart_has_the_binarys_version() {
    let chart = std::fs::read_to_string(Path::new(ROOT).join("deploy/helm/baton/Chart.yaml")).unwrap();
    assert!(chart.contains(&format!("appVersion: {}\n", env!("CARGO_PKG_VERSION"))), "{chart}");
}

#[tokio::test]
#[ignore = "needs git and a checkout; run tests/run"]
async fn the_archives_binary_runs_the_starter_fleet_from_an_empty_folder() {
    let baton = Baton::new().await;
    let package = Path::new(ROOT).join("deploy/package");
    let archive = output(Command::new(package).arg(baton.path("out")).env("BATON_BINARY", BINARY));
    let empty = baton.path("empty");
    std::fs::create_dir(&empty).unwrap();
    output(Command::new("tar").args(["-xzf", archive.trim()]).current_dir(baton.path("")));
    let unpacked = baton.path(Path::new(archive.trim().trim_end_matches(".tar.gz")).file_name().unwrap());

    let completes = "source completions/baton.bash; COMP_WORDS=(baton hol) COMP_CWORD=1; _baton baton hol baton; echo $COMPREPLY";
    assert_eq!(output(Command::new("bash").args(["-c", completes]).current_dir(&unpacked)), "holds\n");
    assert!(
        unpacked.join("docs/deploying.md").exists()
            && unpacked.join("deploy/helm/baton/values.yaml").exists()
    );

    let notices = std::fs::read_to_string(unpacked.join("THIRD-PARTY-NOTICES")).unwrap();
    for wanted in
        ["\ncssparser ", "Mozilla Public License", "\ntokio ", "Tokio Contributors", "aws-lc/LICENSE"]
    {
        assert!(notices.contains(wanted), "the notices lack {wanted:?}");
    }

    baton.model.script([says("Hello.")]);
    let mut ask = Command::new(unpacked.join("baton"));
    ask.args(["ask", "lead", "Hi"]).current_dir(empty).env_clear().env("HOME", baton.path("home"));
    ask.env("OPENAI_API_KEY", baton_fakes::model::KEY).env("OPENAI_BASE_URL", baton.model.url());
    ask.env("HTTPS_PROXY", baton.site.url(""));
    assert_eq!(tokio::task::spawn_blocking(move || output(&mut ask)).await.unwrap(), "Hello.\n");
}
