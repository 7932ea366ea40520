# Turns docs/settings.md into vtshim(7). It knows only the Markdown that the page uses: headings,
# paragraphs, fenced examples and `code`.

function escaped(text) {
    gsub(/\\/, "&e", text)
    gsub(/-/, "\\-", text)
    gsub(/µ/, "\\[mc]", text)
    while (sub(/`/, "\\fB", text))
        sub(/`/, "\\fR", text)
    return (text ~ /^[.']/ ? "\\&" : "") text
}

# A paragraph begins with its first line, so that none is empty or follows a heading.
function begin_text() {
    if (gap && !after_heading)
        print in_entry ? ".IP" : ".PP"
    gap = after_heading = 0
}

function heading(request, entry) {
    print request
    after_heading = 1
    in_entry = entry
}

/^```/ {
    begin_text()
    print (in_example = !in_example) ? ".EX" : ".EE"
    next
}
in_example { print escaped($0); next }
/^# / {
    print ".TH VTSHIM 7 \"\" vtshim\n.SH NAME\nvtshim \\- settings of the virtual threads library"
    heading(".SH DESCRIPTION")
    next
}
sub(/^## /, "") { heading(".SH " toupper($0)); next }
sub(/^### /, "") { heading(".TP\n" escaped($0), 1); next }
!NF { gap = 1; next }
{ begin_text(); print escaped($0) }
END { print ".SH SEE ALSO\n.BR vtshim (1),\n.BR ld.so (8)" }
