// Draws the page's flame graphs from their data attributes. Names reach it only as text.
"use strict";

const ROW_PIXELS = 18;
const LETTER_PIXELS = 6.7;
const LEAST_SHARE = 0.001; // of the width; a narrower call is drawn when it is zoomed into
const FIELDS = 4;
const frames = JSON.parse(document.getElementById("frames").dataset.frames).map(
	([name, place, kind, ...labels]) => ({ name, place, kind, labels, lower: name.toLowerCase() }));

function add(parent, tag, className, text = "") {
	return parent.appendChild(Object.assign(document.createElement(tag),
		{ className, textContent: text }));
}

// Calls come depth first. Each gets its parent, and the weight that lies to its left.
function readCalls(text) {
	const numbers = text.split(",").map(Number), calls = [], path = [];

	for (let i = 0; i < numbers.length; i += FIELDS) {
		const [depth, frame, amount, samples] = numbers.slice(i, i + FIELDS);
		const parent = path[depth - 1], left = parent ? parent.filled : 0;

		if (parent)
			parent.filled += amount;
		path[depth] = { depth, frame: frames[frame], amount, samples, parent, left,
			filled: left };
		calls.push(path[depth]);
	}
	return calls;
}

// A function keeps its shade in every graph.
function shadeOf(name) {
	return [...name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 9973, 0) % 40;
}

// The longest that fits.
function labelOf({ name, labels }, letters) {
	return letters < 3 ? "" : [name, ...labels].find(text => text.length <= letters) ?? labels.at(-1);
}

class Flame {
	constructor(element) {
		this.calls = readCalls(element.dataset.calls);
		this.zoomed = this.all = this.calls[0];
		this.isPruned = "pruned" in element.dataset;
		this.callOfBox = new WeakMap();

		const bar = add(element, "div", "bar");

		this.search = Object.assign(add(bar, "input", ""),
			{ type: "search", placeholder: "Search; a|b is either", ariaLabel: "Search" });
		this.reset = add(bar, "button", "", "Zoom out");
		this.found = add(bar, "span", "found");
		this.status = add(element, "div", "status code");
		this.canvas = add(add(element, "div", "scroll"), "div", "calls");
		this.search.addEventListener("input", () => this.draw());
		this.reset.addEventListener("click", () => this.zoom(this.all));
		this.canvas.addEventListener("click", e => this.zoom(this.callOfBox.get(e.target)));
		for (const type of ["mouseover", "focusin"])
			this.canvas.addEventListener(type, e => this.tell(this.callOfBox.get(e.target)));
		this.canvas.addEventListener("keydown", e => e.key === "Escape" && this.zoom(this.all));
		this.draw();
		this.tell(this.all);
	}

	percent(amount) {
		return (100 * amount / this.all.amount).toFixed(amount * 100 < this.all.amount ? 2 : 1) + "%";
	}

	tell(call) {
		if (!call)
			return;
		const weight = call.samples ? call.samples + (call.samples === 1 ? " sample" : " samples")
			: (call.amount / 1e9).toFixed(3) + " s";

		this.status.textContent = `${this.percent(call.amount)}, ${weight}: ${call.frame.name}` +
			(call.frame.place && `  (${call.frame.place})`);
	}

	zoom(call) {
		if (!call)
			return;
		this.zoomed = call;
		this.draw().focus({ preventScroll: true });
	}

	// Marks the matches. A stack that holds several counts once.
	match() {
		const words = this.search.value.toLowerCase().split("|").filter(Boolean);
		let amount = 0;

		for (const call of this.calls) {
			call.matches = !!call.parent && words.some(word => call.frame.lower.includes(word));
			call.isCounted = call.matches || !!call.parent?.isCounted;
			amount += call.matches && !call.parent.isCounted ? call.amount : 0;
		}
		this.canvas.classList.toggle("searching", words.length > 0);
		this.found.textContent = !words.length ? ""
			: amount ? `${this.isPruned ? "At least " : ""}${this.percent(amount)} is in or under a match`
			: "No match";
	}

	// Returns the box of the call that is zoomed into.
	draw() {
		const { left, amount } = this.zoomed, boxes = document.createDocumentFragment();
		const letters = this.canvas.clientWidth / LETTER_PIXELS;
		let rows = 0, zoomedBox;

		this.match();
		for (const call of this.calls) {
			const from = Math.max(call.left - left, 0) / amount;
			const width = Math.min(call.left + call.amount - left, amount) / amount - from;

			if (width < LEAST_SHARE)
				continue;
			const box = add(boxes, "button", call.frame.kind, labelOf(call.frame, width * letters));

			call.frame.shade ??= shadeOf(call.frame.name);
			box.style.cssText = `left:${100 * from}%;width:${100 * width}%;` +
				`top:${call.depth * ROW_PIXELS}px;--shade:${call.frame.shade}`;
			box.classList.toggle("outer", call.depth < this.zoomed.depth);
			box.classList.toggle("match", call.matches);
			box.title = call.frame.name;
			box.tabIndex = box.textContent ? 0 : -1;
			this.callOfBox.set(box, call);
			zoomedBox = call === this.zoomed ? box : zoomedBox;
			rows = Math.max(rows, call.depth + 1);
		}
		this.canvas.style.height = rows * ROW_PIXELS + "px";
		this.canvas.replaceChildren(boxes);
		this.reset.disabled = this.zoomed === this.all;
		return zoomedBox;
	}
}

// One in a folded phase waits until that is opened.
for (const element of document.querySelectorAll(".flame")) {
	const fold = element.closest("details:not([open])");

	if (fold)
		fold.addEventListener("toggle", () => new Flame(element), { once: true });
	else
		new Flame(element);
}
