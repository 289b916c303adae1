"""Refuse an option that is given twice. click would keep the last value without a word."""

from collections import Counter

import click


def require_no_repeats(command: click.Command, arguments: list[str], parent: click.Context) -> None:
    context = click.Context(command, parent, command.name, resilient_parsing=True)
    _, _, given = command.make_parser(context).parse_args(list(arguments))
    for option, count in Counter(given).items():
        is_single = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
        if is_single and count > 1:
            name = max(option.opts, key=len)
            raise click.UsageError(f"{name} is given {count} times, but takes one value.", context)
