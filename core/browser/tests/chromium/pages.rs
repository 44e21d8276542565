use std::io::ErrorKind::WouldBlock;
use std::net::{TcpListener, UdpSocket};

use baton_fakes::site::{Reply, Site};

use super::*;

#[tokio::test]
#[ignore = "needs Chromium; run tests/run"]
async fn dialogs_tabs_frames_downloads_and_long_pages_can_be_worked_with() {
    let ((_turn, folder), site) = (turn().await, Site::start().await);
    let downloads = folder.path().join("downloads");
    let usual = settings(folder.path().join("profile"));
    let browser = Browser::new(Settings { downloads: Some(downloads.clone()), ..usual });
    let bot = Bot(&browser, "scout");
    let inner = site.page("/inner", r#"<button onclick="this.innerText = 'Pressed'">Inner</button>"#);
    site.page("/long", &(1..=60).map(|row| format!("<p>Row {row} 語</p>")).collect::<String>());
    site.serve("/bill.bin", Reply::File("application/octet-stream", "12.50".into()));
    let html = format!(
        r#"<button onclick="if (confirm('Sure?')) this.innerText = 'Deleted \ud83d'">Delete</button>
        <a href=/long target=_blank>More</a> <a href=/bill.bin>Bill</a>
        <select aria-label=Size><option>Small<option>Large</select>
        <div style="height: 2000px"></div><iframe src={}></iframe>"#,
        inner.replace("127.0.0.1", "localhost")
    );
    let page = bot.open(&site.page("/", &html)).await;

    assert_has(&bot.click(&page, "Delete").await.to_string(), r#"asked "Sure?" and was told no"#);
    bot.page(Action::Accept { text: None }).await;
    assert_eq!(element(&bot.click(&page, "Delete").await, "Deleted"), element(&page, "Delete"));
    let chosen = bot.page(Action::Select { element: element(&page, "Size"), option: "Large".into() }).await;
    assert_has(&chosen.tree, r#"combobox "Size" = "Large""#);
    assert_has(&bot.click(&page, "Inner").await.tree, "Pressed");

    assert_has(&bot.click(&page, "Bill").await.to_string(), "-bill.bin to the downloads folder");
    let file = std::fs::read_dir(downloads).unwrap().next().unwrap().unwrap().path();
    assert_eq!(std::fs::read_to_string(file).unwrap(), "12.50");

    let long = bot.click(&page, "More").await;
    assert_has(&long.to_string(), "new tab");
    let last = bot.page(Action::Read { part: long.parts }).await;
    assert!(
        long.parts > 1 && long.tree.len() <= MAX_TEXT && last.tree.ends_with("\"Row 60 語\"\n"),
        "{last}"
    );
    bot.page(Action::Scroll { element: None, up: false }).await;
    assert!(bot.page(Action::Screenshot).await.screenshot.unwrap().starts_with("/9j/"));
    assert_eq!(bot.page(Action::Back).await.url, page.url);
    assert_eq!(browser.unreached(), [""; 0], "Chromium asked for a host of its own accord");
    browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium; run tests/run"]
async fn a_hung_page_is_closed_and_the_screen_goes_on() {
    let ((_turn, folder), site) = (turn().await, Site::start().await);
    let browser = Browser::new(Settings { action_time: Duration::from_secs(30), ..settings(folder.path()) });
    let bot = Bot(&browser, "scout");
    let url = site.page("/", "<button onclick='for (;;);'>Spin</button>");
    let element = element(&bot.open(&url).await, "Spin");
    assert_eq!(bot.failure(Action::Click { element }).await, Failure::Hung);
    assert_has(&bot.open(&url).await.tree, "Spin");
    browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium; run tests/run"]
async fn no_request_of_a_page_reaches_an_unlisted_private_address() {
    let ((_turn, folder), site) = (turn().await, Site::start().await);
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let (private, datagrams) = (tcp.local_addr().unwrap(), udp.local_addr().unwrap());
    let by_name = |url: String| url.replace("127.0.0.1", "localhost");
    let browser =
        Browser::new(Settings { allow_private: vec!["localhost".into()], ..settings(folder.path()) });
    let bot = Bot(&browser, "scout");
    let html = format!(
        r#"<img src="http://{private}/"><iframe src="http://{private}/"></iframe><script>
        const call = new RTCPeerConnection({{ iceServers: [
            {{ urls: "stun:{datagrams}" }},
            {{ urls: "turn:{private}?transport=tcp", username: "a", credential: "b" }},
        ] }});
        call.createDataChannel("");
        call.setLocalDescription();
        Promise.allSettled([
            fetch("http://{private}/"),
            new Promise((done) => new WebSocket("ws://{private}/").onclose = done),
            new Promise((done) => call.onicegatheringstatechange = () => call.iceGatheringState == "complete" && done()),
        ]).then(() => document.body.append("All tried"));
        </script>"#
    );
    bot.open(&by_name(site.page("/", &html))).await;
    bot.wait_for("All tried").await;

    let redirect = by_name(site.serve("/away", Reply::Redirect(format!("http://{private}/"))));
    assert_has(
        &bot.failure(Action::Open { url: redirect }).await.to_string(),
        "127.0.0.1 is a private address",
    );
    for url in [format!("file://{}", folder.path().display()), "chrome://version".into()] {
        assert_has(&bot.failure(Action::Open { url }).await.to_string(), "only http and https");
    }
    browser.close().await;
    tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).unwrap();
    assert_eq!(tcp.accept().unwrap_err().kind(), WouldBlock);
    assert_eq!(udp.recv(&mut [0; 64]).unwrap_err().kind(), WouldBlock);

    // A name is judged by the address that it has.
    let browser = Browser::new(Settings { allow_private: Vec::new(), ..settings(folder.path()) });
    let refusal = Bot(&browser, "scout").failure(Action::Open { url: by_name(site.url("/")) }).await;
    assert_has(&refusal.to_string(), "localhost is a private address");
    browser.close().await;
}
