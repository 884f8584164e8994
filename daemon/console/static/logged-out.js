import { watchWithoutLogin } from "./alarm.js";

watchWithoutLogin();
