// Talks to the server, which holds the rules and the policies.
const BUSY = 429, RETRY_MILLISECONDS = 1000;
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// Gives the server's answer, or throws its reason for refusing. A busy server is asked again.
async function ask(topic, fields, signal) {
  for (;;) {
    const response = await fetch(topic, {method: "POST", body: JSON.stringify(fields), signal}).catch(() => {
      throw new Error("The server does not answer. Start drop7 play --web again: the address holds your game.");
    });
    const answer = await response.json();
    if (response.ok) return answer;
    if (response.status !== BUSY) throw new Error(answer.error);
    await sleep(RETRY_MILLISECONDS);
  }
}

function showProblem(text) {
  byId("problem").textContent = text;
  byId("problem").hidden = !text;
}
