"""The `coding` section."""

from pathlib import Path
from typing import Literal

from pydantic import PositiveInt

from mainspring import settings
from mainspring.context import Settings

CREDENTIALS = [
    # SSH, GPG and other keys
    *(".ssh", ".gnupg", ".password-store", "keyrings/*.keyring", "ssh_host_*_key"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk"),
    *("*.pem", "*.key", "*.ppk", "*.p8", "*.p12", "*.pfx", "*.jks", "*.keystore"),
    *("*.kdbx", "*.keytab", "*.keychain", "*.keychain-db"),
    # Logins to hosts and databases
    *(".git-credentials", "git/credentials", "gh/hosts.yml", ".netrc", "_netrc", ".htpasswd"),
    *(".pgpass", "pgpass.conf", ".pg_service.conf", ".my.cnf", ".mylogin.cnf"),
    # Package registries
    *(".npmrc", ".yarnrc.yml", ".pypirc", "pypoetry/auth.toml", ".gem/credentials"),
    *(".cargo/credentials*", ".m2/settings*.xml", ".gradle/gradle.properties"),
    *(".composer/auth.json", ".docker/config.json", ".dockercfg", "containers/auth.json"),
    *("huggingface/token", "huggingface/stored_tokens"),
    # Clouds and clusters
    *(".aws", ".azure", ".config/gcloud", ".oci", ".boto", ".s3cfg", "rclone.conf"),
    *(".kube", "*.kubeconfig", ".vault-token", ".terraformrc", "credentials.tfrc.json"),
    *("*.tfstate", "*.tfstate.backup", "client_secret*.json", ".streamlit/secrets.toml"),
]


@settings("coding")
class CodingSettings(Settings):
    root: Path = Path()
    approval: Literal["changes", "all", "none"] = "changes"
    closed: list[str] = [".git", ".env", ".env[._-]*", "*.env", ".envrc"]
    credentials: list[str] = CREDENTIALS  # apart, so that setting `closed` does not open these
    unlisted: list[str] = ["node_modules", "__pycache__", ".venv", "venv", ".*_cache"]
    max_file_bytes: PositiveInt = 1_000_000
