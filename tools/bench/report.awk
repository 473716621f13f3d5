# Reads the targets (row, ratio) and then the figures (row, system, value, unit, p50, p99, CPU).
# Prints each row's median run as a Markdown table, and draws the ratios in the file `chart`.
BEGIN { FS = "\t" }

NR == FNR { target[$1] = $2; order[++rows] = $1; next }

{
    side = $2 == "quorumfs" ? "ours" : $2 == "floor" ? "floor" : "peer"
    if (!($1 in target) && !(($1, "ours") in runs))
        order[++rows] = $1
    # Keep each row's runs sorted by value.
    for (i = ++runs[$1, side]; i > 1 && value[$1, side, i - 1] > $3 + 0; i--) {
        value[$1, side, i] = value[$1, side, i - 1]
        line[$1, side, i] = line[$1, side, i - 1]
    }
    value[$1, side, i] = $3 + 0
    line[$1, side, i] = $0
    compared = compared || side == "peer"
}

function number(x,    text) {
    if (x < 100)
        return sprintf(x < 10 ? "%.2g" : "%.0f", x)
    for (text = sprintf("%.0f", sprintf("%.2e", x)); text ~ /[0-9][0-9][0-9][0-9]/;)
        sub(/[0-9][0-9][0-9](,|$)/, ",&", text)
    return text
}

function duration(us) {
    return us < 1e3 ? number(us) " µs" : us < 1e6 ? number(us / 1e3) " ms" : number(us / 1e6) " s"
}

function figure() {
    return unit == "us" ? duration(median) : number(median) " " unit
}

# Sets `median` and `unit`, and returns the row's cells for that side.
function cells(row, side,    field) {
    split(line[row, side, int((runs[row, side] + 1) / 2)], field, "\t")
    median = field[3]
    unit = field[4]
    return figure() \
        (field[2] ~ /^(quorumfs|ZooKeeper)$/ ? "" : " (" field[2] ")") " | " \
        (field[5] == "" ? "" : duration(field[5]) ", " duration(field[6])) " | " \
        (field[7] + 0 == 0 ? "" : duration(field[7]))
}

function x_of(ratio) {
    return 440 + 100 * log(ratio) / log(10)
}

function draw(row, ratio,    y, x, left) {
    y = 30 + 22 * ++drawn
    x = x_of(ratio)
    left = x < x_of(1) ? x : x_of(1)
    svg = svg sprintf("<text x='395' y='%d' text-anchor='end'>%s</text>\n", y + 12, row)
    svg = svg sprintf("<rect x='%d' y='%d' width='%d' height='16' fill='%s'/>\n", left, y,
        x + x_of(1) - 2 * left + 1, ratio >= target[row] ? "#4c9f70" : "#d9822b")
    svg = svg sprintf("<path d='M%d %dv20' stroke='#000'/>\n", x_of(target[row]), y - 2)
    svg = svg sprintf("<text x='770' y='%d' text-anchor='end'>%s×</text>\n", y + 12, number(ratio))
}

END {
    print "| Work | quorumfs | p50, p99 | CPU each |" \
        (compared ? " ZooKeeper, or as named | p50, p99 | CPU each | Ratio | Target | Floor |" : "")
    print "|---|---|---|---|" (compared ? "---|---|---|---|---|---|" : "")
    for (r = 1; r <= rows; r++) {
        row = order[r]
        if (!((row, "ours") in runs))
            continue
        printf "| %s | %s |", row, cells(row, "ours")
        if ((row, "peer") in runs) {
            ours = median
            printf " %s |", cells(row, "peer")
            ratio = unit == "/s" ? ours / median : median / ours
            printf " %s× | %s×%s |", number(ratio), number(target[row]),
                (ratio >= target[row] ? "" : ", missed")
            draw(row, ratio)
            if ((row, "floor") in runs) {
                cells(row, "floor")
                printf " %s", figure()
            }
            printf " |"
        } else if (compared) {
            printf " | | | | | |"
        }
        print ""
    }
    if (drawn > 0)
        printf "<svg xmlns='http://www.w3.org/2000/svg' width='790' height='%d' " \
            "font-family='sans-serif' font-size='13'>\n<rect width='100%%' height='100%%' fill='#fff'/>\n" \
            "<text x='20' y='28' font-weight='bold'>Times better than ZooKeeper, or than what the table names, " \
            "on a log scale. A line marks the target.</text>\n%s</svg>\n", 70 + 22 * drawn, svg >chart
}
