const { ipcRenderer } = require('electron');

ipcRenderer.on('sealstream', ({ ports }) => window.postMessage('sealstream', '*', ports));
