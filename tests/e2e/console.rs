//! The console, in real Chromium. Each scenario is a function of `tests/python/console_scenarios.py`.

mod overview;

use std::fs;
use std::path::Path;
use std::process::Stdio;

use baton_fakes::model::{Latch, Request, Step, Tokens, Turn, calls, says};
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt as _, BufReader};
use tokio::process::Command;
use tokio::sync::Semaphore;

use crate::harness::{Baton, TOKEN};

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");

/// Each Chromium takes a core and half a gigabyte.
static BROWSERS: Semaphore = Semaphore::const_new(2);

macro_rules! scenarios {
    ($($name:ident,)+) => {$(
        #[tokio::test]
        #[ignore = "needs Chromium and Playwright; run tests/run"]
        async fn $name() {
            play(stringify!($name)).await;
        }
    )+};
}

scenarios! {
    a_link_signs_in_once_and_another_site_cannot_use_the_session,
    answers_stream_and_markup_stays_text,
    an_admin_approves_holds_and_moves_tasks,
    an_admin_mends_memory_and_bots_and_enters_a_secret,
    an_admin_teaches_a_skill_at_a_screen,
    news_waits_in_the_inbox_until_it_is_read,
    an_admin_corrects_triage,
    a_tab_does_nothing_as_someone_who_signed_in_in_another,
    an_answer_that_has_ended_is_never_shown_as_being_written,
    a_member_sees_only_their_own,
    someone_who_knows_no_yaml_makes_a_bot_with_a_routine,
    home_says_why_work_has_stopped,
    people_and_rooms_are_made_by_forms_and_buttons_follow_rights,
    nothing_old_or_typed_is_lost,
    every_page_fits_wide_and_narrow,
}

#[tokio::test]
async fn the_files_need_no_sign_in_and_come_with_a_strict_policy() {
    let mut baton = Baton::new().await;
    baton.bot("lead", "");
    baton.start().await;
    let get = |path| baton.anonymous(Method::GET, path);

    for (path, media_type) in [("/", "text/html"), ("/console/lib/dom.js", "text/javascript")] {
        let answer = get(path).send().await.unwrap();
        let header = |name| answer.headers()[name].to_str().unwrap();
        assert_eq!(answer.status(), StatusCode::OK);
        assert!(header("content-type").starts_with(media_type));
        let policy = header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
        for (tag, status) in [(header("etag"), StatusCode::NOT_MODIFIED), ("\"older\"", StatusCode::OK)] {
            assert_eq!(get(path).header("if-none-match", tag).send().await.unwrap().status(), status);
        }
    }
    for path in ["/console/nothing.js", "/console/lib", "/console/..%2FCargo.toml"] {
        assert_eq!(get(path).send().await.unwrap().status(), StatusCode::NOT_FOUND, "{path}");
    }
}

async fn play(scenario: &str) {
    let python = std::env::var("BATON_TEST_PYTHON").expect("BATON_TEST_PYTHON is not set; run tests/run");
    let _turn = BROWSERS.acquire().await.unwrap();
    let mut baton = Baton::new().await;
    let latch = Latch::new();
    furnish(&baton, &latch);
    baton.start().await;

    let mut driver = Command::new(python)
        .arg(format!("{TESTS}/python/console_scenarios.py"))
        .args([scenario, &baton.url(""), &baton.site.url("")])
        .arg(baton.path("serve.log"))
        .env("BATON_TOKEN", TOKEN)
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(driver.stdout.take().unwrap()).lines();
    let mut last = String::new();
    while let Some(line) = lines.next_line().await.unwrap() {
        if line == "release" {
            latch.release();
        }
        last = line;
    }
    assert!(
        driver.wait().await.unwrap().success() && last == "passed",
        "the scenario failed, as shown above"
    );
}

/// The fleet of `console/fleet`, whose model follows `console/script.json`.
fn furnish(baton: &Baton, latch: &Latch) {
    let folder = Path::new(TESTS).join("e2e/console");
    let read = |path: &Path| fs::read_to_string(path).unwrap().replace("$SITE", &baton.site.url(""));
    for file in fs::read_dir(folder.join("fleet")).unwrap().map(Result::unwrap) {
        match file.file_name().to_str().unwrap() {
            "fleet.yaml" => baton.fleet(&format!(
                "    price: {{ input: 3, cached: 0.3, output: 15 }}\n{}",
                read(&file.path())
            )),
            "SKILL.md" => baton.write("skills/release-notes/SKILL.md", &read(&file.path())),
            name => baton.write(name, &read(&file.path())),
        }
    }
    baton.site.page("/changelog", &read(&folder.join("changelog.html")));
    let cues: Vec<Cue> = serde_json::from_str(&read(&folder.join("script.json"))).unwrap();
    let latch = latch.clone();
    baton.model.respond(move |request| {
        let step =
            cues.iter().find(|cue| cue.fits(request)).map_or_else(|| says("Done."), |cue| cue.step(&latch));
        let input = 9000 + request.tokens();
        step.tokens(Tokens { input, cached: input * 2 / 3, cache_write: 0, output: 420 })
    });
}

/// What the model does when what it was last told holds `after`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cue {
    after: String,
    /// Something that must be anywhere in the request, too.
    #[serde(default)]
    given: String,
    #[serde(default)]
    says: String,
    calls: Option<(String, Value)>,
    /// The answer stops midway, until the scenario releases it.
    #[serde(default)]
    held: bool,
}

impl Cue {
    fn fits(&self, request: &Request) -> bool {
        let mut news = request.turns.iter().rev().take_while(|turn| !matches!(turn, Turn::Assistant { .. }));
        request.contains(&self.given)
            && news.any(|turn| match turn {
                Turn::ToolResult(result) => self.after == format!("{}()", result.tool),
                _ => turn.text().contains(&self.after),
            })
    }

    fn step(&self, latch: &Latch) -> Step {
        match &self.calls {
            Some((tool, arguments)) => calls(tool, arguments.clone()),
            None if self.held => says(&self.says).held_midway(latch),
            None => says(&self.says),
        }
    }
}
