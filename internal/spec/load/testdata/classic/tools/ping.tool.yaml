name: ping
http:
  url: http://localhost/ping
