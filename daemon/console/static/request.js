// POSTs to the API with the CSRF token, and shows the user any error.

const csrf = document.querySelector("meta[name=csrf]").content;
const notice = document.getElementById("notice");
let hiding;

export function showNotice(words) {
  notice.textContent = words;
  notice.hidden = false;
  clearTimeout(hiding);
  hiding = setTimeout(() => (notice.hidden = true), 10000);
}

/** Resolves to the reply, or to null once the user has been told why not. */
export async function post(url, body = {}) {
  try {
    const response = await fetch(url, {
      method: "POST",
      headers: { "Content-Type": "application/json", "X-CSRF-Token": csrf },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(20000),
    });
    const reply = response.status === 204 ? {} : await response.json();
    if (response.ok) return reply;
    showNotice(reply.error);
  } catch {
    showNotice("The console did not answer. Check that it was done.");
  }
  return null;
}
