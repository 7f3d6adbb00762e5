//! Downloads from the Hugging Face Hub. `HF_HOME`, `HF_ENDPOINT` and `HF_TOKEN` mean what they mean to its own client.

use anyhow::{Context, Result, bail};
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use std::{
    env, fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};
use ureq::{
    Agent, Body,
    config::RedirectAuthHeaders,
    tls::{RootCerts, TlsConfig},
};

/// How long the server may stay silent.
const PATIENCE: Duration = Duration::from_secs(120);

/// One model on the Hub, and the folder that keeps its files.
pub struct Hub {
    id: String,
    folder: PathBuf,
    agent: Agent,
}

impl Hub {
    pub fn new(id: &str) -> Result<Hub> {
        let home = setting("HF_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache/huggingface")));
        let folder = home.context("there is no home folder to download into. Set HF_HOME")?.join("dimwise").join(id);
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but the alternative is a long C build")]
        let cryptography = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(cryptography))
            .build();
        let config = Agent::config_builder()
            .tls_config(tls)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_connect(Some(PATIENCE))
            .timeout_per_read(Some(PATIENCE))
            .build();
        Ok(Hub { id: id.to_owned(), folder, agent: config.into() })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Puts the file `name` in the folder, if the model has one. Either answer is kept, so later runs need no network.
    pub fn fetch(&self, name: &str) -> Result<()> {
        let (path, absent) = (self.folder.join(name), self.folder.join(".absent").join(name));
        if path.exists() || absent.exists() {
            return Ok(());
        }
        let download = || match self.request(name)? {
            Some(body) => save(body, &path, name),
            // Until one file has arrived, the whole model may be missing, which can change.
            None if !self.folder.exists() => bail!("there is no such folder here, and no such model or file there"),
            None => {
                create_parent(&absent)?;
                Ok(fs::write(&absent, "")?)
            }
        };
        download().with_context(|| format!("cannot download {name} of {} from Hugging Face", self.id))
    }

    fn request(&self, name: &str) -> Result<Option<Body>> {
        let endpoint = setting("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned());
        let mut request = self.agent.get(format!("{}/{}/resolve/main/{name}", endpoint.trim_end_matches('/'), self.id));
        if let Some(token) = setting("HF_TOKEN") {
            request = request.header("Authorization", format!("Bearer {}", token.trim()));
        }
        match request.call() {
            Ok(response) => Ok(Some(response.into_body())),
            Err(ureq::Error::StatusCode(404)) => Ok(None),
            Err(ureq::Error::StatusCode(status @ (401 | 403))) => {
                bail!("HTTP status {status}. The model does not exist, or it needs an HF_TOKEN with access to it")
            }
            Err(error) => Err(error.into()),
        }
    }
}

fn setting(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn create_parent(path: &Path) -> Result<&Path> {
    let parent = path.parent().expect("a file is in a folder");
    fs::create_dir_all(parent).with_context(|| format!("cannot create {}", parent.display()))?;
    Ok(parent)
}

/// The file gets its name only once it is whole.
fn save(body: Body, path: &Path, name: &str) -> Result<()> {
    let length = body.content_length();
    let size = length.map(|bytes| format!(" ({})", HumanBytes(bytes))).unwrap_or_default();
    // The bar draws only on a terminal, and a log should show what is going on too.
    eprintln!("downloading {name}{size}");
    let style = ProgressStyle::with_template("{bar:30} {bytes}  {bytes_per_sec}  {eta} left")?;
    let progress = length.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style);

    let mut partial = tempfile::Builder::new().suffix(".part").tempfile_in(create_parent(path)?)?;
    io::copy(&mut progress.wrap_read(body.into_reader()), &mut partial)?;
    partial.as_file().sync_all()?;
    partial.persist(path)?;
    Ok(())
}
