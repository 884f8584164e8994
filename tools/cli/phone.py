"""Commands that place a call or listen to a recording."""

import asyncio
import dataclasses
import functools
import json
import os
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from clinicline.daemon.runtime import control_socket
from clinicline.daemon.runtime.child import StartError
from clinicline.daemon.settings.schema import load_settings
from clinicline.daemon.settings.types import split_address
from clinicline.tools.cli.common import (
    BadInput,
    config_folder,
    config_option,
    json_option,
    optional_folder,
    reporting,
)
from clinicline.tools.cli.records import opened_store
from clinicline.tools.cli.service import require_models

if TYPE_CHECKING:
    from clinicline.dsp.audio import Pcm
    from clinicline.models.asr import Recognizer

_TEST_NUMBERS = [f"20255501{last:02}" for last in range(100)]
_WAITS_S = 40


@click.command()
@click.option(
    "--serve",
    is_flag=True,
    help="Keep the demo clinic running instead, with sample calls in its console.",
)
@click.option(
    "--outbound",
    is_flag=True,
    help="Show an outbound call instead, through a phone tree and a hold.",
)
def demo(serve: bool, outbound: bool) -> None:
    """Run a demo clinic on this machine, and place test calls to it.

    It places a routine call and an emergency call, and shows what the assistant did. It needs no
    config folder or PBX, and downloads any model that is missing.
    """
    from clinicline.models.tts import Voice
    from clinicline.tools.demo.inbound import run_demo
    from clinicline.tools.sim.phone import CallError

    with reporting(StartError, CallError):
        settings = load_settings(None)
        *_, voice = require_models(settings, settings.library, fetch=True)
        # The demo's daemon runs in another folder, where a relative path would mean another place.
        os.environ["CLINICLINE_MODELS__DIR"] = str(settings.models.dir)
        if serve:
            from clinicline.tools.demo.console import serve_demo

            serve_demo(Voice(voice), click.echo)
        elif outbound:
            from clinicline.tools.demo.outbound import run_outbound_demo

            if not run_outbound_demo(voice, click.echo):
                raise SystemExit(1)
        elif not run_demo(Voice(voice), click.echo):
            raise SystemExit(1)


async def _place_call(
    listen: str, number: str, pcm: "Pcm", wait_s: float, find: Callable[[], Any]
) -> None:
    from clinicline.tools.sim.phone import phone_at

    host, port = split_address(listen)
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    host = f"[{host}]" if ":" in host else host
    async with phone_at(f"{host}:0") as phone:
        caller = await phone.dial(f"{host}:{port}", number)
        await asyncio.sleep(wait_s)
        began = await caller.say(pcm)
        deadline = time.monotonic() + _WAITS_S
        while caller.is_up and time.monotonic() < deadline:
            if transfer := await caller.listen(0.5):
                after_s = transfer.at - began
                click.echo(f"REFER to {transfer.target}, {after_s:.2f} s after the audio began.")
                break
            if any(event["type"] == "dial" for event in (find() or {}).get("events", ())):
                break
        await caller.hang_up()


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option(
    "--say",
    metavar="TEXT",
    help="Speak this text with a synthetic voice instead of playing a file.",
)
@click.option(
    "--wait",
    type=click.FloatRange(0, 60),
    default=0.5,
    show_default=True,
    help="Seconds to wait after the call is answered, before speaking.",
)
@config_option
def call(file: Path | None, say: str | None, wait: float) -> None:
    """Place a test call to the running daemon, and show what it did.

    FILE is a recording of what the caller says. The call is real: it raises alerts, and in bridge
    mode it rings staff.
    """
    if (file is None) == (not say):
        raise BadInput("Give either a FILE or --say TEXT.")

    from clinicline.models.tts import Voice
    from clinicline.tools.admin.audio_import import RecordingError, read_recording
    from clinicline.tools.admin.call_timeline import latest_call, once_ended, timeline
    from clinicline.tools.sim.phone import CallError

    with reporting(RecordingError):
        settings = load_settings(config_folder())
        voice = functools.partial(settings.library.voice, settings.tts.voice)
        pcm = read_recording(file) if file else Voice(voice()).speak(say or "")
    if not (status := control_socket.ask(settings.state.dir, "status")):
        raise click.ClickException("No daemon is running. Start it with: clinicline run")
    if settings.sip.transport != "udp" or settings.sip.srtp:
        raise BadInput("This places only plain UDP calls. Use `clinicline drill`, or a phone.")
    with opened_store() as store:
        # A number that has just been transferred would look like a call looping back.
        recent = {row["caller"] for row in store.calls(limit=50)}
        number = next(number for number in _TEST_NUMBERS if number not in recent)
        find = functools.partial(latest_call, store, number, datetime.now(UTC))
        try:
            asyncio.run(_place_call(status["sip"]["listen"], number, pcm, wait, find))
        except CallError as error:
            raise click.ClickException(str(error)) from None
        if record := once_ended(find):
            click.echo(timeline(record))


def _on_the_line(pcm: "Pcm") -> list[dict[str, Any]]:
    from clinicline.daemon.outbound.asr_prompts import RECORDING
    from clinicline.daemon.outbound.recognizer import recognizer_setup
    from clinicline.daemon.outbound.segments import segments_of
    from clinicline.daemon.settings.content.outbound import load_outbound_script

    with reporting():
        folder = optional_folder()
        settings = load_settings(folder)
        script = load_outbound_script(folder)

        @functools.cache
        def recognizer() -> "Recognizer":
            """Only a recording with speech in it needs one."""
            require_models(settings, settings.library, fetch=True)
            return recognizer_setup(settings).load()

        found = segments_of(
            pcm, script, lambda speech: recognizer().transcribe(speech, RECORDING).text
        )
    return list(map(dataclasses.asdict, found))


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--only",
    type=click.Choice(["dtmf", "stress", "line"], case_sensitive=False),
    help="Do one analysis: keypad tones (dtmf), the voice (stress), or whether it is ringing, "
    "a menu, hold music or a person (line).",
)
@click.option(
    "--plot",
    type=click.Path(path_type=Path),
    metavar="PNG",
    help="Draw the voice measures in this PNG file. It needs matplotlib.",
)
@config_option
@json_option
def analyze(
    file: Path, only: Literal["dtmf", "stress", "line"] | None, plot: Path | None, as_json: bool
) -> None:
    """Find a recording's keypad tones, voice strain and line sounds.

    FILE is a recording, such as a WAV, FLAC, MP3 or M4A file. The voice measures are not validated
    biomarkers.
    """
    from clinicline.dsp import dtmf, stress
    from clinicline.tools.admin.audio_import import RecordingError, read_recording

    with reporting(RecordingError):
        pcm = read_recording(file)
    found: dict[str, object] = {}
    lines = []
    if only in (None, "dtmf"):
        keys = dtmf.detect(pcm)
        found["dtmf"] = keys
        lines.append(f"Keypad: {keys or 'nothing'}")
    if only in (None, "stress") or plot:
        voice = stress.measure(pcm)
        found["stress"] = dataclasses.asdict(voice)
        lines += [f"Voice: {voice.summary}", "These measures are not validated biomarkers."]
    if only in (None, "line"):
        segments = _on_the_line(pcm)
        found["line"] = segments
        lines += [f"{s['start']:7.1f} to {s['end']:.1f} s: {s['kind']}" for s in segments]
    if plot:
        try:
            from clinicline.tools.admin.voice_plot import plot_voice

            plot_voice(pcm, voice, plot)
        except ImportError:
            raise BadInput("--plot needs matplotlib. Run: pip install matplotlib") from None
        except OSError as error:
            raise BadInput(f"{plot}: {error.strerror}.") from None
        except ValueError as error:
            raise BadInput(f"{plot}: {error}.") from None
    click.echo(json.dumps(found) if as_json else "\n".join(lines))
