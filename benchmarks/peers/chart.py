"""The comparison as bars, each workload on its own scale."""

ROW, LABELS, BARS = 18, 120, 480
COLOURS = {"mainspring": "#1f6feb", "floor": "#d0d7de"}


def draw(results):
    parts, y = [], 0
    groups = {
        f"{store}, {workload}": contenders
        for store, workloads in results.items()
        for workload, contenders in workloads.items()
    }
    for title, contenders in groups.items():
        y += ROW + 8
        parts.append(f'<text x="8" y="{y}" font-weight="bold">{title}: CPU per run</text>')
        longest = max(result["cpu"] for result in contenders.values())
        for name, result in contenders.items():
            y += ROW
            top = y - 11
            width, colour = BARS * result["cpu"] / longest, COLOURS.get(name, "#8c959f")
            parts += [
                f'<text x="{LABELS - 8}" y="{y}" text-anchor="end">{name}</text>',
                f'<rect x="{LABELS}" y="{top}" width="{width:.1f}" height="13" fill="{colour}"/>',
                f'<text x="{LABELS + width + 6:.0f}" y="{y}">{result["cpu"] * 1000:,.1f} ms</text>',
            ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LABELS + BARS + 90}" height="{y + ROW}" '
        'font-family="sans-serif" font-size="12">\n<rect width="100%" height="100%" fill="#fff"/>\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )
