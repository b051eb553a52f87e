// The one place, besides the JSX setting in deno.json, that names the view library.
export { type ComponentChildren, createContext, Fragment, render, type VNode } from "preact";
export { useContext, useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
