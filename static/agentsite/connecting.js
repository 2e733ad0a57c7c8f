// The pages for connecting an account. A website's person has them in a tab of their own.
if (document.getElementById("done")) window.close();
document.querySelector("[data-closes]")?.addEventListener("click", () => window.close());
