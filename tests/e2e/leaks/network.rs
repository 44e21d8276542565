//! A command's one way to the network.

use std::fs;
use std::process::Command;

use baton_fakes::model::{calls, says};
use serde_json::json;

use crate::harness::Baton;
use crate::tasks::assert_shows;

/// Its rule lifts every approval, which leaves the rule for private addresses.
async fn fleet() -> Baton {
    let mut baton = Baton::new().await;
    baton.fleet("computers: { shared: { network: true } }\nrules: [{ allow: tool == 'shell' }]");
    let fleet = fs::read_to_string(baton.fleet_folder().join("fleet.yaml")).unwrap();
    baton.write("fleet.yaml", &fleet.replace("[127.0.0.1]", "[localhost]"));
    baton.bot("ada", "tools: [shell]");
    baton.start().await;
    baton
}

/// The one private host that the fleet lists.
fn listed(address: String) -> String {
    address.replace("127.0.0.1", "localhost")
}

async fn run(baton: &Baton, command: &str) -> String {
    baton.model.script([calls("shell", json!({ "command": command })), says("Done.")]);
    baton.ask("ada", "t", "Go").await;
    baton.model.last_request().unwrap().new_results()[0].text.clone()
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn a_command_reaches_no_private_address_but_those_listed() {
    let (baton, unlisted) = (fleet().await, baton_fakes::site::Site::start().await);
    let (allowed, page) =
        (listed(baton.site.page("/a", "Listed page")), unlisted.page("/a", "Unlisted page"));
    assert_shows(&run(&baton, &format!("curl -s {allowed}")).await, &["Listed page"]);
    assert_shows(&run(&baton, &format!("curl -s {page}")).await, &["web.allow_private"]);
    let by_name = page.replace("127.0.0.1", "other.localhost");
    for way in ["--noproxy '*'", "--proxytunnel", "--socks5-hostname ${HTTP_PROXY#*//}"] {
        run(&baton, &format!("curl -s {way} {page} {by_name}")).await;
    }
    assert_eq!(unlisted.requests(), Vec::<String>::new());
}

#[tokio::test]
#[ignore = "needs bubblewrap, git, pip and npm; run tests/run"]
async fn git_pip_and_npm_work_through_it() {
    let (baton, served) = (fleet().await, tempfile::tempdir().unwrap());
    let make = "git init -q work && echo Cloned >work/file && git -C work add file
        git -C work -c user.name=Test -c user.email=test@example.org commit -qm Start
        git clone -q --bare work repo.git && git -C repo.git update-server-info
        mkdir -p package tide-1.dist-info && echo '{\"name\":\"tide\",\"version\":\"1.0.0\"}' >package/package.json
        tar -czf tide.tgz package
        printf 'Metadata-Version: 2.1\nName: tide\nVersion: 1\n' >tide-1.dist-info/METADATA
        printf 'Wheel-Version: 1.0\nTag: py3-none-any\n' >tide-1.dist-info/WHEEL
        python3 -m zipfile -c tide-1-py3-none-any.whl tide-1.dist-info";
    assert!(Command::new("sh").args(["-ec", make]).current_dir(&served).status().unwrap().success());
    let site = &baton.site;
    site.folder(served.path());
    site.page("/simple/tide/", "<a href='/tide-1-py3-none-any.whl'>tide-1-py3-none-any.whl</a>");

    let [repository, index, tarball] =
        ["/repo.git", "/simple", "/tide.tgz"].map(|path| listed(site.url(path)));
    assert_shows(&run(&baton, &format!("git clone -q {repository} && cat repo/file")).await, &["Cloned"]);
    let pip = format!("python3 -m pip download --isolated --disable-pip-version-check -i {index} tide");
    assert_shows(&run(&baton, &pip).await, &["Successfully downloaded tide"]);
    let npm = format!("npm install --no-audit --no-update-notifier --registry {index} {tarball}");
    assert_shows(&run(&baton, &npm).await, &["added 1 package"]);
}
