// What is shown. All of it is in the URL's fragment, so that links and Back work.

import {queryOf} from './api.js';

/** @typedef {import('./api.js').Parameters} View docs/page.md lists the names. */

/** @returns {View} */
export const currentView = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** @param {View} changes */
export const hrefOf = changes => `#${queryOf({...currentView(), ...changes}).replace(/%3A/g, ':').replace(/%2F/g, '/')}`;

/** @param {View} changes */
export function go(changes) { location.hash = hrefOf(changes); }
