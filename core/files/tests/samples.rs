//! Files as real programs save them.

#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers fail their test by panicking")]

use baton_fakes::samples::{png, sample};
use baton_files::Reader;
use baton_ports::files::{FileReader, Reading};
use baton_protocol::File;

async fn read(file: &File) -> Result<Reading, String> {
    Reader::default().read(file).await
}

async fn text(file: &File) -> String {
    match read(file).await {
        Ok(Reading::Text(document)) => document.text,
        other => panic!("{}: {other:?}", file.name),
    }
}

#[tokio::test]
#[ignore = "needs the sample files; run tests/run"]
async fn documents_keep_their_words_and_rows_whatever_they_are_named() {
    let invoice =
        ["Café Müller owes 1,250.50 € by the end of March.", "Item | Hours | Amount\nDesign | 12 | 960.50\n"];
    let sheet = ["Item | Hours | Amount\nDesign | 12 | 960.5\nCafé |  | 290.25"];
    for (stem, endings, parts) in [
        ("invoice", "pdf docx doc odt rtf html", &invoice[..]),
        ("sheet", "xlsx xls ods", &sheet),
        ("slides", "pptx odp", &["The launch is in Tromsø"]),
    ] {
        for ending in endings.split(' ') {
            let mut file = sample(&format!("{stem}.{ending}"));
            let named = text(&file).await;
            assert!(parts.iter().all(|part| named.contains(part)), "{}: {named}", file.name);
            if ending != "html" {
                file.name = "download.txt".to_owned();
                assert_eq!(text(&file).await, named, "{stem}.{ending}");
            }
        }
    }
}

#[tokio::test]
#[ignore = "needs the sample files; run tests/run"]
async fn what_cannot_be_read_is_refused_with_its_cause() {
    let cut = |name| {
        let file = sample(name);
        File::new(name, "", file.bytes.slice(..file.bytes.len() / 2))
    };
    for (file, cause) in [
        (sample("scan.pdf"), "as a scan does"),
        (sample("locked.pdf"), "locked with a password"),
        (sample("locked.docx"), "locked with a password"),
        (sample("bomb.docx"), "too large once it is unpacked"),
        (cut("invoice.pdf"), "damaged"),
        (cut("sheet.xlsx"), "damaged"),
        (
            File::new("a.heic", "image/heic", b"\0\0\0\x18ftypheic\0\0\0\0".to_vec()),
            "an image in a form other than",
        ),
        (File::new("a.exe", "", b"MZ\0\0\x01".to_vec()), "binary data"),
    ] {
        let read = read(&file).await;
        assert!(read.as_ref().is_err_and(|why| why.contains(cause)), "{}: {read:?}", file.name);
    }
}

#[tokio::test]
async fn text_reads_alike_in_any_common_encoding() {
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let (french, japanese) =
        ("Crème brûlée;12 €\r\nCafé allongé;3 €\r\n", "請求書の支払期限は三月末です。\r\n");
    for (written, bytes) in [
        (french, encoding_rs::WINDOWS_1252.encode(french).0.into_owned()),
        (french, format!("\u{feff}{french}").into_bytes()),
        (japanese, encoding_rs::SHIFT_JIS.encode(japanese).0.into_owned()),
        (japanese, utf16(japanese)),
    ] {
        let read = text(&File::new("list.csv", "text/csv; charset=utf-8", bytes)).await;
        assert_eq!(read, written.replace('\r', "").trim_end());
    }
}

#[tokio::test]
#[ignore = "needs the sample files; run tests/run"]
async fn a_photo_is_scaled_and_turned_upright_and_a_small_screenshot_is_left_alone() {
    let Ok(Reading::Picture(scaled)) = read(&sample("photo.jpg")).await else { panic!("no picture") };
    let photo = image::load_from_memory(&scaled.bytes).unwrap().into_rgb8();
    assert_eq!(photo.dimensions(), (928, 1238));
    let is_red = |y| matches!(photo.get_pixel(464, y).0, [240..=255, 0..20, 0..20]);
    assert_eq!((is_red(10), is_red(1228)), (true, false));

    assert!(matches!(read(&png(7)).await, Ok(Reading::Picture(kept)) if kept.bytes == png(7).bytes));
}

#[tokio::test]
#[ignore = "needs the sample files; run tests/run"]
async fn a_recording_is_as_long_and_as_loud_in_each_form() {
    let mut heard = Vec::new();
    for name in ["note.wav", "note.ogg", "note.mp3"] {
        let Ok(Reading::Sound(sound)) = read(&sample(name)).await else { panic!("{name} is no sound") };
        heard.push((
            sound.duration().as_secs_f32(),
            sound.samples().iter().map(|sample| sample.abs()).sum::<f32>(),
        ));
    }
    let (seconds, loudness) = heard[0];
    let is_alike =
        |other: &(f32, f32)| (other.0 - seconds).abs() < 0.2 && (other.1 / loudness - 1.0).abs() < 0.15;
    assert!(seconds > 2.0 && heard.iter().all(is_alike), "{heard:?}");
}
