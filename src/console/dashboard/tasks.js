// The task tree: groups of identical tasks, each with the branches that it awaits.

const maxShownGroups = 500;

/** @type {TaskDump | undefined} */
let taskDump;

/** @param {TaskGroup} group */
const chainOf = (group) => group.chain.map((frame) => `${frame.function} at ${frame.file}:${frame.line}`).join("\n");

/** @param {TaskGroup} group */
function taskEntry(group) {
  const state = group.waits_on ? `waiting on ${group.waits_on}` : group.state;
  const summary = make(
    "summary",
    "",
    make("b", "", `${group.count.toLocaleString("en")} × ${group.name}`),
    make("span", "", `on ${group.executor}`),
    make("span", group.state === "unavailable" ? "bad" : "", group.is_cancelled ? `${state}, cancelled` : state),
    make("span", "quiet", group.tasks.length > 0 ? `oldest ${asDuration(group.tasks[0].age)}` : ""),
  );
  const ids = group.tasks.map((task) => task.id).join(", ") + (group.count > group.tasks.length ? ", …" : "");
  const omitted = group.omitted_frames > 0 ? `\nand ${counted(group.omitted_frames, "more frame")}` : "";
  const entry = make("details", "entry", summary, make("pre", "", chainOf(group) + omitted));
  if (group.tasks.length > 0) entry.append(make("p", "quiet", `ids ${ids}`));
  return entry;
}

/** @param {TaskDump} dump */
function taskWarnings({ deadlocks, groups, unavailable }) {
  const cycles = deadlocks.map((cycle) => {
    const steps = cycle.map(({ id, group }) => `${groups[group].name} (${id}) waits on ${groups[group].waits_on}`);
    const doubt = cycle.some((step) => step.is_presumed) ? ", unless a moved guard went to another task" : "";
    return `Deadlock${doubt}: ${steps.join(" → ")} → back to the first`;
  });
  const silent = unavailable.map((name) => `${name} did not answer, so its tasks have no chains.`);
  return [...cycles, ...silent].map((text) => make("p", "banner", text));
}

/** Shows each group that matches the search, with the groups above and below it. */
function showTasks() {
  if (!taskDump) return;
  const { groups } = taskDump;
  const matches = searchIn("task-search");
  // A group comes after its parent, so one pass carries a match down, and one pass back carries it up.
  /** @type {boolean[]} */
  const isShown = [];
  for (const group of groups) {
    const words = [group.name, group.executor, group.state, group.waits_on, chainOf(group), ...group.tasks.map(({ id }) => id)];
    isShown.push(matches(words.join(" ")) || (group.parent !== null && isShown[group.parent]));
  }
  for (let index = groups.length - 1; index >= 0; --index) {
    const { parent } = groups[index];
    if (isShown[index] && parent !== null) isShown[parent] = true;
  }

  const tree = byId("task-tree");
  tree.replaceChildren(...taskWarnings(taskDump));
  const shown = [...groups.keys()].filter((index) => isShown[index]);
  /** @type {Map<number | null, HTMLElement>} */
  const places = new Map([[null, tree]]);
  for (const index of shown.slice(0, maxShownGroups)) {
    const entry = taskEntry(groups[index]);
    entry.open = shown.length <= 12;
    places.get(groups[index].parent)?.append(entry);
    places.set(index, entry);
  }
  if (shown.length === 0) tree.append(make("p", "empty", "No task matches."));
  if (shown.length > maxShownGroups) {
    tree.append(make("p", "empty", `Search to see the other ${counted(shown.length - maxShownGroups, "group")}.`));
  }
}

async function takeDump() {
  byId("task-note").textContent = "asking…";
  try {
    taskDump = /** @type {TaskDump} */ (await (await ask("tasks.json")).json());
  } finally {
    byId("task-note").textContent = "";
  }
  byId("task-note").textContent = `${counted(taskDump.task_count, "task")} at ${asTimeOfDay(Date.now() / 1000)}`;
  showTasks();
}
