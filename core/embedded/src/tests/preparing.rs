use std::fs;
use std::time::Duration;

use baton_config::ModelConfig;
use baton_ports::model::{ModelError, ModelErrorKind};
use candle_core::Device;
use serde_json::json;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::hub::{Fault, Hub};
use super::{DEADLINE, call, config, connect, folder_config, request, tiny, user};
use crate::cache::Entry;
use crate::safetensors::{INDEX, WEIGHTS};
use crate::source::{CONFIG, TOKENIZER};
use crate::{Error, Status, quantise};

fn entry(hub: &Hub) -> (TempDir, Entry) {
    let cache = TempDir::new().unwrap();
    let entry = Entry::new(cache.path(), &hub.config()).unwrap();
    (cache, entry)
}

/// Drops `prepare` once this many bytes of the weights are on the disk.
async fn interrupt_at(entry: &Entry, bytes: u64) {
    let part = entry.file().with_file_name("download").join("model.safetensors.part");
    let arrived = async {
        while part.metadata().map_or(0, |facts| facts.len()) < bytes {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::select! {
        result = entry.prepare() => panic!("ended early: {result:?}"),
        result = tokio::time::timeout(DEADLINE, arrived) => result.unwrap(),
    }
}

async fn assert_answers_like_the_original(hub: &Hub, cache: &TempDir) {
    let request = request(&[user("hello")]);
    let original = call(&connect(cache.path(), &folder_config(hub.folder.path())), &request).await.unwrap();
    assert_eq!(call(&connect(cache.path(), &hub.config()), &request).await.unwrap(), original);
}

#[tokio::test]
async fn two_preparers_download_once_and_keep_only_the_result() {
    let hub = Hub::start([]).await;
    let (cache, entry) = entry(&hub);
    assert_eq!(entry.status(), Status::Download { bytes: None });
    tokio::try_join!(entry.prepare(), entry.prepare()).unwrap();

    assert_eq!(entry.status(), Status::Ready);
    assert!(!entry.file().with_file_name("download").exists());
    assert_answers_like_the_original(&hub, &cache).await;
    assert_eq!(hub.offsets(), [0]);
}

#[tokio::test]
async fn a_download_resumes_after_an_interruption_a_short_body_and_an_outage() {
    let hub = Hub::start([Fault::StallAfter(1000), Fault::EndAfter(500), Fault::Status(503)]).await;
    let (cache, entry) = entry(&hub);
    interrupt_at(&entry, 1000).await;
    assert_ne!(entry.status(), Status::Ready);
    assert_answers_like_the_original(&hub, &cache).await;
    assert_eq!(hub.offsets(), [0, 1000, 1500, 1500]);
}

#[tokio::test]
async fn a_download_starts_again_when_it_cannot_be_continued() {
    for (version, fault) in [(1, None), (0, Some(Fault::IgnoreRange)), (0, Some(Fault::Status(416)))] {
        let hub = Hub::start([Fault::StallAfter(1000)].into_iter().chain(fault)).await;
        let (cache, entry) = entry(&hub);
        interrupt_at(&entry, 1000).await;
        hub.script.lock().unwrap().version = version;
        assert_answers_like_the_original(&hub, &cache).await;
        assert_eq!(hub.offsets(), [0, 1000, 0]);
    }
}

#[tokio::test]
async fn a_refusal_is_final_and_an_outage_is_not() {
    for (status, kind, tries) in [(404, ModelErrorKind::Permanent, 1), (503, ModelErrorKind::Transient, 4)] {
        let hub = Hub::start((0..9).map(|_| Fault::Status(status))).await;
        let (_cache, entry) = entry(&hub);
        let error = ModelError::from(entry.prepare().await.unwrap_err());
        assert_eq!((error.kind, hub.offsets().len()), (kind, tries));
        assert!(
            error.message.contains(&format!("model.safetensors of test/tiny: the hub answered {status}"))
        );
    }
}

#[tokio::test]
async fn a_private_repository_needs_its_token() {
    let hub = Hub::start([]).await;
    hub.script.lock().unwrap().token = Some("hf_right");
    let cache = TempDir::new().unwrap();
    let with_key = |key: &str| {
        let mut config = hub.config();
        config.key = Some(key.into());
        Entry::new(cache.path(), &config).unwrap()
    };
    let message = with_key("hf_wrong").prepare().await.unwrap_err().to_string();
    assert!(message.contains("HF_TOKEN") && !message.contains("hf_wrong"), "{message}");
    with_key("hf_right").prepare().await.unwrap();
}

#[tokio::test]
async fn a_damaged_cache_is_made_again() {
    let hub = Hub::start([]).await;
    let (cache, entry) = entry(&hub);
    entry.prepare().await.unwrap();

    let mut bytes = fs::read(entry.file()).unwrap();
    fs::write(entry.file(), &bytes[..bytes.len() - 1]).unwrap();
    assert_eq!(entry.status(), Status::Download { bytes: None });
    entry.prepare().await.unwrap();

    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(entry.file(), bytes).unwrap();
    assert_answers_like_the_original(&hub, &cache).await;
    assert_eq!(hub.offsets(), [0, 0, 0]);
}

#[tokio::test]
async fn a_bad_download_is_not_kept() {
    let hub = Hub::start([]).await;
    let (_cache, entry) = entry(&hub);
    let path = hub.folder.path().join(CONFIG);
    let good = fs::read(&path).unwrap();
    fs::write(&path, "<html>Sign in to use this network</html>").unwrap();
    assert!(matches!(entry.prepare().await, Err(Error::Unusable(_))));
    assert!(hub.offsets().is_empty());
    fs::write(&path, good).unwrap();
    entry.prepare().await.unwrap();
}

#[tokio::test]
async fn broken_files_are_explained_and_left_alone() {
    type Damage = fn(Vec<u8>) -> Vec<u8>;
    fn replace(bytes: Vec<u8>, from: &str, to: &str) -> Vec<u8> {
        String::from_utf8(bytes).unwrap().replace(from, to).into()
    }
    let cases: [(&str, Damage, &str); 9] = [
        (CONFIG, |b| replace(b, "llama", "gpt2"), "model_type is \"gpt2\""),
        (CONFIG, |b| replace(b, "{", "{\"rope_scaling\":{},"), "rope_scaling is not supported"),
        (CONFIG, |b| replace(b, "heads\":2", "heads\":0"), "sizes do not fit"),
        (CONFIG, |b| replace(b, "layers\":2", "layers\":3"), "lacks model.layers.2."),
        (CONFIG, |b| replace(b, "258", "300"), "in the shape [300, 24]"),
        (TOKENIZER, |b| replace(b, "im_end", "eot"), "no ChatML model"),
        (WEIGHTS, |b| b[..b.len() - 1].to_vec(), "is cut short"),
        (WEIGHTS, |_| Vec::new(), "is cut short"),
        (WEIGHTS, |_| b"version https://git-lfs".to_vec(), "is not a safetensors file"),
    ];
    for (file, damage, explanation) in cases {
        let (folder, cache) = (tiny::folder(), TempDir::new().unwrap());
        let path = folder.path().join(file);
        fs::write(&path, damage(fs::read(&path).unwrap())).unwrap();
        let model = connect(cache.path(), &folder_config(folder.path()));
        let error = call(&model, &request(&[user("hello")])).await.unwrap_err();
        assert_eq!(error.kind, ModelErrorKind::Permanent);
        assert!(error.message.contains(explanation), "{error}");
        assert!(path.exists());
    }
}

#[tokio::test]
async fn a_folder_is_quantised_again_when_it_changes() {
    let (folder, cache) = (tiny::folder(), TempDir::new().unwrap());
    let entry = || Entry::new(cache.path(), &folder_config(folder.path())).unwrap();
    entry().prepare().await.unwrap();
    assert_eq!(entry().status(), Status::Ready);
    fs::write(folder.path().join(TOKENIZER), tiny::tokenizer() + "\n").unwrap();
    assert_eq!(entry().status(), Status::Local);
}

#[tokio::test]
async fn weights_in_several_files_load_and_an_index_cannot_name_other_paths() {
    let (hub, whole) = (Hub::start([]).await, tiny::folder());
    let (folder, mut names) = (hub.folder.path(), serde_json::Map::new());
    let tensors = Vec::from_iter(candle_core::safetensors::load(folder.join(WEIGHTS), &Device::Cpu).unwrap());
    fs::remove_file(folder.join(WEIGHTS)).unwrap();
    for (at, part) in tensors.chunks(8).enumerate() {
        let file = format!("model-{at}.safetensors");
        candle_core::safetensors::save(&part.iter().cloned().collect(), folder.join(&file)).unwrap();
        names.extend(part.iter().map(|(name, _)| (name.clone(), file.clone().into())));
    }
    let (cache, entry) = entry(&hub);
    fs::write(folder.join(INDEX), json!({ "weight_map": { "a": "../../x" } }).to_string()).unwrap();
    assert!(entry.prepare().await.unwrap_err().to_string().contains("files that lie beside it"));

    fs::write(folder.join(INDEX), json!({ "weight_map": names }).to_string()).unwrap();
    assert_answers_like_the_original(&hub, &cache).await;
    let answer =
        async |folder| call(&connect(cache.path(), &folder_config(folder)), &request(&[user("a")])).await;
    assert_eq!(answer(folder).await.unwrap(), answer(whole.path()).await.unwrap());
}

#[tokio::test]
async fn a_gguf_is_used_where_it_lies_or_fetched_by_its_name() {
    let (hub, cache) = (Hub::start([]).await, TempDir::new().unwrap());
    let file = hub.folder.path().join("tiny.gguf");
    quantise::quantise(hub.folder.path(), &file, &CancellationToken::new()).unwrap();
    let (before, hello) = (fs::read(&file).unwrap(), request(&[user("hello")]));
    let original = call(&connect(cache.path(), &folder_config(hub.folder.path())), &hello).await;

    let on_the_hub = ModelConfig { name: "test/tiny/tiny.gguf".into(), ..hub.config() };
    for config in [folder_config(&file), on_the_hub] {
        assert_eq!(call(&connect(cache.path(), &config), &hello).await, original);
    }
    assert_eq!(fs::read(&file).unwrap(), before);

    fs::write(&file, "version https://git-lfs").unwrap();
    let error = call(&connect(cache.path(), &folder_config(&file)), &hello).await.unwrap_err();
    assert!(error.message.contains("tiny.gguf: it is not a GGUF file") && file.exists(), "{error}");
}

#[test]
fn quantising_can_be_stopped() {
    let (folder, stop) = (tiny::folder(), CancellationToken::new());
    stop.cancel();
    assert_eq!(quantise::quantise(folder.path(), &folder.path().join("out"), &stop), Err(Error::Stopped));
}

#[test]
fn the_size_left_to_download_is_known_without_the_network() {
    let cache = TempDir::new().unwrap();
    let config = config("http://127.0.0.1:1", "HuggingFaceTB/SmolLM2-1.7B-Instruct");
    let entry = Entry::new(cache.path(), &config).unwrap();
    assert_eq!(entry.status(), Status::Download { bytes: Some(3_425_000_000) });
    let downloads = entry.file().with_file_name("download");
    fs::create_dir_all(&downloads).unwrap();
    fs::write(downloads.join("model.safetensors.part"), [0; 1000]).unwrap();
    assert_eq!(entry.status(), Status::Download { bytes: Some(3_424_999_000) });
}
