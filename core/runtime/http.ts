import axios, { type AxiosRequestConfig, type AxiosResponse } from 'axios';
import type { Route } from './proxy';

const MAX_REPLY_BYTES = 20_000_000;

/** Sends one request and returns the reply as text, whatever its status. It never follows a redirect, which would carry the key elsewhere. */
export function exchange(
  url: string,
  route: Route | undefined,
  request: AxiosRequestConfig,
): Promise<AxiosResponse<string>> {
  const agent = route?.(new URL(url).hostname);
  return axios.request({
    ...request,
    url,
    adapter: 'http',
    proxy: false,
    httpAgent: agent,
    httpsAgent: agent,
    maxRedirects: 0,
    maxContentLength: MAX_REPLY_BYTES,
    responseType: 'text',
    transformRequest: [],
    validateStatus: null,
  });
}
