"""Where the configuration comes from: a file, a folder of files, or nothing."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from exporter.config.access import PrometheusConfig
from exporter.config.load import Document, read_yaml
from exporter.config.root import NO_FILE, Config, ConfigFile, combine
from exporter.config.signals import check_installed
from exporter.errors import InputError

_MOST_FILES = 1000
type _Documents = Mapping[Path, Document[ConfigFile] | None]  # None for one that was removed


def config_files(path: Path) -> list[Path]:
    """A folder's hidden files are an editor's, or the inner workings of a ConfigMap."""
    if not path.is_dir():
        return [path]
    try:
        files = sorted(file for file in path.iterdir() if file.suffix.lower() in (".yml", ".yaml"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if not 0 < len(files := [file for file in files if not file.name.startswith(".")]) <= _MOST_FILES:
        raise InputError(f"{path}: must hold 1 to {_MOST_FILES:,} files named *.yml or *.yaml, not {len(files):,}")
    return files


def load_config(path: Path | None, prometheus_url: str | None = None) -> Config:
    """A URL from the command line replaces the file's."""
    return _with_url(
        combine([read_yaml(f, ConfigFile) for f in config_files(path)] if path else [NO_FILE]), prometheus_url
    )


class ConfigSource:
    """For `serve`, which reads again and again."""

    def __init__(self, path: Path | None, prometheus_url: str | None) -> None:
        self._path, self._url = path, prometheus_url
        self._running: _Documents = {}

    def read(self) -> Config:
        """After the first time, a folder's bad file keeps its former content, and the others' changes apply."""
        if not self._path:
            return load_config(None, self._url)
        partly = bool(self._running) and self._path.is_dir()
        paths, problems = config_files(self._path), []
        found: dict[Path, Document[ConfigFile] | None] = dict.fromkeys(self._running.keys() - paths)
        for path in paths:
            try:
                found[path] = read_yaml(path, ConfigFile)
            except InputError as error:
                if not partly:
                    raise
                problems.append(str(error))
        try:
            config = self._adopt(found)
        except InputError:
            if not partly:
                raise
            problems += self._adopt_each(found)
            config = self._adopt({})
        return replace(config, problems="\n".join([*problems, "The other files were reloaded."]) if problems else "")

    def _adopt_each(self, found: _Documents) -> list[str]:
        """One change may need another, so those that fail get further tries while any succeeds."""
        content = {path: file.content for path, file in self._running.items() if file}
        changed = [path for path, file in sorted(found.items()) if (file and file.content) != content.get(path)]
        while True:
            problems = {}
            for path in changed:
                try:
                    self._adopt({path: found[path]})
                except InputError as error:
                    problems[path] = f"the change of {path} does not fit the other files: {error}"
            if len(problems) == len(changed):
                return list(problems.values())
            changed = list(problems)

    def _adopt(self, changes: _Documents) -> Config:
        files = {path: file for path, file in sorted({**self._running, **changes}.items()) if file}
        if not files:
            raise InputError(f"{self._path}: no file is left")
        config = _with_url(combine(list(files.values())), self._url)
        check_installed(config.signals.values())
        self._running = files
        return config


def _with_url(config: Config, url: str | None) -> Config:
    if url is None:
        return config
    try:
        url = PrometheusConfig(url=url).url
    except ValidationError as error:
        raise InputError(f"--prometheus.url: {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None
    return replace(config, prometheus=config.prometheus.model_copy(update={"url": url}))
