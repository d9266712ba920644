#include "report/html/section.h"
#include "report/report_outline.h"

static const char style[] =
	":root{color-scheme:light dark;--ink:#1c2330;--soft:#5b6575;--paper:#fff;--line:#d9dee6;"
	"--tint:#e3edfa;--accent:#1a5fb4;--alert:#b3261e}"
	"@media(prefers-color-scheme:dark){:root{--ink:#dfe4ec;--soft:#9aa4b4;--paper:#16181d;"
	"--line:#343a46;--tint:#223450;--accent:#80b4ff;--alert:#ff8f85}}"
	"body{font:14px/1.45 system-ui,sans-serif;color:var(--ink);background:var(--paper);"
	"max-width:1000px;margin:0 auto;padding:16px 20px 60px}"
	"h1{font-size:22px;margin:8px 0;overflow-wrap:anywhere}h3{margin:22px 0 4px;font-size:16px}"
	"h2{font-size:18px;margin:32px 0 6px;padding-top:12px;border-top:1px solid var(--line)}"
	"a{color:var(--accent)}nav a{margin-right:16px}p{margin:6px 0}small,.soft{color:var(--soft);font-weight:400}"
	".alert{color:var(--alert)}dl{display:grid;grid-template-columns:auto 1fr;gap:2px 16px}"
	"dt{color:var(--soft)}dd{margin:0;overflow-wrap:anywhere}"
	"table{border-collapse:collapse;font-size:13px;font-variant-numeric:tabular-nums;width:100%}"
	"th{text-align:left;color:var(--soft);font-weight:500;border-bottom:1px solid var(--line)}"
	"td,th{padding:2px 8px;vertical-align:top}.n{text-align:right;white-space:nowrap;width:1%}"
	"td.share{min-width:56px;background:linear-gradient(to left,var(--tint) var(--w),#0000 0)}"
	".code{font-family:ui-monospace,monospace;font-size:12px;overflow-wrap:anywhere}"
	"tr:target{outline:2px solid var(--accent)}tr.path{font-weight:700}.wide{overflow-x:auto}"
	".spaced{white-space:pre-wrap}.list{margin:14px 0}.lines{white-space:pre-line}pre.lines{white-space:pre;overflow-x:auto;font-size:12px}"
	".columns{display:grid;gap:8px 24px;align-items:start;margin:8px 0;"
	"grid-template-columns:repeat(auto-fit,minmax(min(380px,100%),1fr))}"
	"details{border:1px solid var(--line);border-radius:6px;padding:6px 12px;margin:8px 0}"
	"summary{cursor:pointer;overflow-wrap:anywhere}"
	".chip{padding:1px 7px;border-radius:4px;color:#000;background:var(--c);font-weight:700}"
	".key{display:inline-block;width:9px;height:9px;margin-left:6px;background:var(--c)}"
	".stack{display:flex;margin:4px 0 8px;height:20px;font-size:12px;color:#000}"
	".stack span{background:var(--c);overflow:hidden;white-space:nowrap;text-align:center}"
	"svg{width:100%;min-width:560px;display:block}svg text{fill:var(--ink);font-size:12px}"
	"svg .mid{text-anchor:middle}svg .end{text-anchor:end}svg .grid{stroke:var(--line)}"
	"svg rect{fill:var(--c)}svg .letter{fill:#000;pointer-events:none}"
	".pin path{fill:none;stroke:var(--alert);pointer-events:none;shape-rendering:auto}"
	".pin rect{fill:var(--paper);stroke:var(--alert);shape-rendering:auto}svg .pin text{font-size:11px}"
	".pin:is(:hover,:target) path{stroke-width:2.5}.pin:is(:hover,:target) rect{fill:var(--alert)}"
	".pin:is(:hover,:target) text{fill:var(--paper)}.pin,tr{scroll-margin:40vh}.phase{scroll-margin:90px}"
	"details:has(:target){outline:2px solid var(--accent)}details:has(:target) summary{background:var(--tint)}"
	"svg .map path{stroke:var(--accent)}svg .frame{fill:none;stroke:var(--line)}"
	"polyline{fill:none;stroke:var(--c,var(--ink));stroke-width:2}"
	".c0{--c:#6cb8ec}.c1{--c:#f2c14e}.c2{--c:#ee9ac0}.c3{--c:#6cc796}.c4{--c:#b3a6f2}"
	".c5{--c:#f28f6b}.c6{--c:#c2c78a}.c7{--c:#62c4c4}";

static const char flame_style[] =
	".flame{margin:8px 0}.bar{display:flex;flex-wrap:wrap;gap:4px 10px;align-items:center;margin:4px 0}"
	".scroll{max-height:70vh;overflow-y:auto}.calls{position:relative}"
	".status{height:3em;overflow-y:auto;white-space:pre-wrap}"
	".calls button{position:absolute;height:17px;padding:0;border:0;box-shadow:inset -1px 0 var(--paper);"
	"font:11px/17px ui-monospace,monospace;text-align:left;text-indent:3px;color:#000;background:var(--c);"
	"overflow:hidden;white-space:pre;text-overflow:ellipsis;cursor:pointer}"
	".user{--c:hsl(calc(12 + var(--shade,20)) 90% 70%)}.inlined{--c:hsl(calc(75 + var(--shade,20)) 50% 72%)}"
	".kernel{--c:hsl(calc(185 + var(--shade,20)) 65% 74%)}.label{--c:#ccd1d9}"
	".cut{--c:repeating-linear-gradient(45deg,#ccd1d9 0 4px,#f0b0aa 0 8px)}"
	".calls .outer,.searching button{opacity:.6}.calls .match{--c:#f08cf0;opacity:1;font-weight:700}"
	".calls button:hover{filter:brightness(1.12)}";

static const char *title_of(struct hs_page *page)
{
	const struct hs_regions *regions = page->subject->regions;

	if (regions && regions->provenance.command)
		return hs_page_take(page, g_strjoinv(" ", regions->provenance.command));
	return hs_page_take(
		page,
		g_path_get_basename(regions && regions->provenance.input ? regions->provenance.input
				    : page->profile ? page->subject->aggregator->input->path
						    : "regions"));
}

static GString *assemble(struct hs_page *page)
{
	GString *whole = g_string_new(NULL);
	const char *title = title_of(page);
	g_autofree char *digest = hs_page_add_script(page);
	/* Were a name ever to become markup, no script of its making could run. */
	g_autofree char *policy =
		digest ? g_strdup_printf("; script-src 'sha256-%s'", digest) : NULL;

	g_string_printf(
		whole,
		"<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>\n"
		"<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'%s\">\n"
		"<meta name=viewport content='width=device-width,initial-scale=1'>\n"
		"<title>hwsamp: %s</title>\n<style>%s%s</style>\n<h1>%s</h1>\n<nav>%s</nav>\n%s"
		"<p class=soft>Written by hwsamp " HS_VERSION
		". A dash is a figure that was not measured.</p>\n</html>\n",
		policy ?: "", title, style, digest ? flame_style : "", title, page->contents->str,
		page->html->str);
	return whole;
}

GString *hs_page_html(const struct hs_page_subject *subject)
{
	const struct hs_profile *profile =
		subject->aggregator ? subject->aggregator->profile : NULL;
	g_autoptr(GString) html = g_string_new(NULL), contents = g_string_new(NULL);
	g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) tasks = profile ? hs_report_tasks(profile) : g_ptr_array_new();
	g_autoptr(GPtrArray) pin_strips = g_ptr_array_new();
	hs_auto(hs_run_part) struct hs_run_part *run = profile ? hs_whole_run(profile) : NULL;
	hs_auto(hs_frames) struct hs_frames *frames = hs_frames_new();
	struct hs_page page = { .subject = subject,
				.profile = profile,
				.report = { .aggregator = subject->aggregator,
					    .rows = subject->rows },
				.tasks = tasks,
				.omitted_tasks = tasks->len - MIN(tasks->len, subject->rows),
				.run = run,
				.frames = frames,
				.pin_strips = pin_strips,
				.html = html,
				.contents = contents,
				.texts = texts };

	g_ptr_array_set_size(tasks, tasks->len - page.omitted_tasks);
	hs_page_add_overview(&page);
	hs_page_add_summary(&page);
	hs_page_add_timeline(&page);
	hs_page_add_calls(&page);
	hs_page_add_off_cpu(&page);
	hs_page_add_shares(&page);
	hs_page_add_top_down(&page);
	hs_page_add_phases(&page);
	hs_page_add_reuse(&page);
	hs_page_add_similarity(&page);
	hs_page_add_regions(&page);
	GString *whole = assemble(&page);

	hs_u64map_release(&page.drawn_frames);
	return whole;
}
