"""Take one person's voice out of a microphone or a pipe, as they speak."""

from argparse import ArgumentParser, Namespace

from earmark.cli.options import add_extraction_arguments


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "example: earmark live --voice ana.m4a    (wear headphones; Ctrl-C ends it)"
    add = parser.add_argument
    add(
        "--voice", action="append", default=[], metavar="SAMPLE", help="the person alone: a file or a name (repeatable)"
    )
    where = "a device's number or name, or - for {} (default: that if it is redirected, or else the system's {})"
    add("-i", "--input", metavar="DEVICE", help=where.format("standard input", "microphone"))
    add("-o", "--output", metavar="DEVICE", help=where.format("standard output", "speakers"))
    add("--devices", action="store_true", help="list the sound devices and exit")
    add("--delay", type=float, metavar="SECONDS", help="0.05 to 2: more is cleaner, and less work (0.2)")
    add("--rate", type=int, metavar="HZ", help="in and out (default: a device's own between devices; 16000 for a pipe)")
    add("--channels", type=int, default=1, metavar="N", help="in and out (1)")
    add("--format", choices=("s16le", "s32le", "f32le"), default="s16le", help="of the samples in a pipe (s16le)")

    add_extraction_arguments(parser, saves=True)


def run(options: Namespace) -> None:
    from earmark.audio.soundcard import list_devices
    from earmark.cli.listening import listen

    if options.devices:
        print(list_devices())
    else:
        listen(options)
