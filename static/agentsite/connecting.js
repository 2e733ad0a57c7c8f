// The pages for connecting an account. A website's person has them in a tab of their own.
if (document.getElementById("done")) window.close();
document.querySelector("[data-closes]")?.addEventListener("click", () => window.close());

// The first of two requests would end the attempt, and the second say that it had failed.
let isSent = false;
addEventListener("submit", (event) => (isSent ? event.preventDefault() : (isSent = true)));
addEventListener("pageshow", () => (isSent = false));
