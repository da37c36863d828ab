// Adds playback, keyboard navigation and zoom to the static timeline of timelines.py.
const MIN_TICK_SPACING_PX = 56;
const SCROLL_MARGIN_PX = 20;
const MIN_VISIBLE_SECONDS = 10;
const SEEK_TOLERANCE_SECONDS = 0.1;

const audio = document.querySelector("audio") ?? new Audio();
const [viewport, track, axis, cursor] =
  ["viewport", "track", "axis", "cursor"].map((name) => document.querySelector(`.timeline-${name}`));
const zoomInput = document.getElementById("zoom");
const statusLine = document.getElementById("status");
const duration = Number(track.dataset.duration);
const tickTemplate = axis.firstElementChild;
const lanes = [...track.querySelectorAll(".timeline-lane")].filter((lane) => lane.children.length);
const getStartTime = (turn) => Number(turn.dataset.start);
const speakerCount = document.querySelector("#talk-time tbody").rows.length;
const speakerTurns = lanes.slice(0, speakerCount).flatMap((lane) => [...lane.children]);
speakerTurns.sort((a, b) => getStartTime(a) - getStartTime(b));
let selectedTurn = null;
let stopTime = Infinity;
let animationFrameId = 0;

function playRange(startTime, endTime = Infinity) {
  stopTime = endTime;
  audio.currentTime = startTime;
  if (audio.src) audio.play().catch(() => {}); // rejects if pause() precedes the start of playback
  updatePlayback();
}

function selectTurn(turn) {
  selectedTurn?.removeAttribute("aria-current");
  selectedTurn = turn;
  turn?.setAttribute("aria-current", "true");
  statusLine.textContent = turn?.title ?? "";
}

function toggleTurn(turn) {
  if (!turn) return;
  if (turn === selectedTurn && !audio.paused) return audio.pause();
  selectTurn(turn);
  turn.scrollIntoView({ block: "nearest", inline: "nearest" });
  playRange(getStartTime(turn), Number(turn.dataset.end));
}

// Move the cursor, and pause at stopTime. The player's own button resumes from there.
function updatePlayback() {
  cancelAnimationFrame(animationFrameId);
  cursor.style.left = `${(100 * audio.currentTime) / duration}%`;
  if (audio.currentTime >= stopTime) {
    stopTime = Infinity;
    audio.pause();
  }
  if (audio.paused) return;
  const overflow = cursor.offsetLeft - viewport.scrollLeft - viewport.clientWidth;
  if (overflow > 0 && overflow < SCROLL_MARGIN_PX) {
    viewport.scrollLeft = cursor.offsetLeft - SCROLL_MARGIN_PX;
  }
  animationFrameId = requestAnimationFrame(updatePlayback);
}

// direction is -1 for the previous turn and 1 for the next.
function playAdjacentTurn(direction) {
  const selectedIndex = speakerTurns.indexOf(selectedTurn);
  const laterIndex = speakerTurns.findIndex((turn) => getStartTime(turn) >= audio.currentTime);
  const nextIndex = laterIndex < 0 ? speakerTurns.length : laterIndex;
  const index = selectedIndex < 0 ? nextIndex + Math.min(direction, 0) : selectedIndex + direction;
  toggleTurn(speakerTurns[index]);
}

// Return the turn that key moves the focus to: null at a lane's end, undefined for other keys.
function findFocusTarget(turn, key) {
  const lane = turn.parentElement;
  const adjacentLane = lanes[lanes.indexOf(lane) + { ArrowUp: -1, ArrowDown: 1 }[key]];
  const getDistance = (other) => Math.abs(getStartTime(other) - getStartTime(turn));
  if (adjacentLane) {
    return [...adjacentLane.children].reduce((a, b) => (getDistance(b) < getDistance(a) ? b : a));
  }
  return {
    ArrowLeft: turn.previousElementSibling,
    ArrowRight: turn.nextElementSibling,
    Home: lane.firstElementChild,
    End: lane.lastElementChild,
  }[key];
}

// Copy the axis's tick across the visible time range, at an interval that suits the zoom.
function updateTicks() {
  const pixelsPerSecond = track.clientWidth / duration;
  const minInterval = MIN_TICK_SPACING_PX / pixelsPerSecond;
  const interval = TICK_INTERVALS.find((value) => value >= minInterval) ?? minInterval;
  const startTime = interval * Math.floor(viewport.scrollLeft / pixelsPerSecond / interval);
  const endTime = (viewport.scrollLeft + viewport.clientWidth) / pixelsPerSecond;
  axis.replaceChildren();
  for (let time = startTime; time < endTime; time += interval) {
    const tick = axis.appendChild(tickTemplate.cloneNode());
    const timestamp = new Date(Math.round(1000 * time)).toISOString();
    tick.textContent = timestamp.slice(11, interval < 1 ? 21 : 19).replace(/^00:0?|^0/, "");
    tick.style.left = `${time * pixelsPerSecond}px`;
  }
  const lastTick = axis.lastElementChild;
  if (lastTick?.offsetLeft + lastTick?.offsetWidth > track.clientWidth) lastTick.remove();
}

// Show between the whole recording and MIN_VISIBLE_SECONDS. A visible cursor keeps its position.
function applyZoom() {
  const cursorX = cursor.offsetLeft - viewport.scrollLeft;
  const isCursorVisible = cursorX >= 0 && cursorX <= viewport.clientWidth;
  const anchorX = isCursorVisible ? cursorX : viewport.clientWidth / 2;
  const anchorFraction = (viewport.scrollLeft + anchorX) / track.clientWidth;
  const maxScale = Math.max(duration / MIN_VISIBLE_SECONDS, 1);
  track.style.width = `${100 * maxScale ** (zoomInput.value / zoomInput.max)}%`;
  viewport.scrollLeft = anchorFraction * track.clientWidth - anchorX;
  updateTicks();
}

// Each lane is a toolbar with a roving tabindex: the Tab key stops at one of its turns.
viewport.tabIndex = -1;
for (const lane of lanes) {
  lane.setAttribute("role", "toolbar");
  for (const turn of lane.children) {
    turn.setAttribute("role", "button");
    turn.tabIndex = turn.previousElementSibling ? -1 : 0;
  }
}

track.addEventListener("click", (event) => {
  if (event.target.matches("[role=button]")) return toggleTurn(event.target);
  selectTurn(null);
  playRange(((event.clientX - track.getBoundingClientRect().left) / track.clientWidth) * duration);
});
track.addEventListener("keydown", (event) => {
  const isActivation = event.key === "Enter" || event.key === " ";
  const focusTarget = findFocusTarget(event.target, event.key);
  if (isActivation || focusTarget !== undefined) event.preventDefault();
  if (isActivation && !event.repeat) toggleTurn(event.target);
  focusTarget?.focus();
});
track.addEventListener("focusin", ({ target }) => {
  target.parentElement.querySelector('[tabindex="0"]').tabIndex = -1;
  target.tabIndex = 0;
  statusLine.textContent = target.title;
});
audio.addEventListener("seeking", () => {
  if (!selectedTurn) return;
  if (Math.abs(audio.currentTime - getStartTime(selectedTurn)) > SEEK_TOLERANCE_SECONDS) {
    stopTime = Infinity; // the user has moved playback away from the selected turn
    selectTurn(null);
  }
});
for (const eventName of ["play", "timeupdate"]) audio.addEventListener(eventName, updatePlayback);
document.getElementById("previous").addEventListener("click", () => playAdjacentTurn(-1));
document.getElementById("next").addEventListener("click", () => playAdjacentTurn(1));
zoomInput.addEventListener("input", applyZoom);
viewport.addEventListener("scroll", updateTicks);
new ResizeObserver(updateTicks).observe(viewport);
