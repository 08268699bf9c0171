import 'sealstream/worker';
