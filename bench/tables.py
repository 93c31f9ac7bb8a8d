def table(header, rows):
    """Markdown, with figures to the right."""
    rule = "|---" + "|--:" * (len(header) - 1) + "|"
    first, *others = (f"| {' | '.join(map(str, row))} |" for row in (header, *rows))
    return "\n".join([first, rule, *others]) + "\n"
