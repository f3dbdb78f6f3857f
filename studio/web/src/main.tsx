import "@xyflow/react/dist/base.css";
import "./style/base.css";
import "./style/frame.css";
import "./style/graph.css";
import "./style/viewer.css";
import "./style/code.css";
import "./style/parameters.css";
import "./style/time.css";
import { createRoot } from "react-dom/client";
import { App } from "./frame/App";
import { onKey } from "./frame/keys";
import { connect } from "./server";
import { setOptions } from "./state";

createRoot(document.getElementById("root") as HTMLElement).render(<App />);
window.addEventListener("keydown", onKey);
setOptions({});
connect();
