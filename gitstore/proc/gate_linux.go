package proc

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
)

// A gate leads from an offline cell to some hosts, each HOST:PORT. One on this
// machine's loopback is at the same address in the cell; the others are behind a proxy.
type gate []string

// proxyAddress is above the ports that the kernel hands out.
const proxyAddress = "127.0.0.1:61080"

func (g gate) addresses() []string {
	addresses := []string{proxyAddress}
	for _, address := range g {
		address = strings.Replace(address, "localhost:", "127.0.0.1:", 1)
		if host, _, _ := net.SplitHostPort(address); (host == "127.0.0.1" || host == "::1") && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func (gate) env() []string {
	env := []string{"NO_PROXY=localhost,127.0.0.1,::1", "no_proxy=localhost,127.0.0.1,::1", "NODE_USE_ENV_PROXY=1"}
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"} {
		env = append(env, name+"=http://"+proxyAddress)
	}
	return env
}

// serve answers on the listener for one of the addresses, until the result is closed.
func (g gate) serve(l net.Listener, address string) io.Closer {
	if address == proxyAddress {
		server := &http.Server{Handler: g, ErrorLog: log.New(io.Discard, "", 0)}
		go func() { _ = server.Serve(l) }() // until it is closed
		return server
	}
	go func() {
		for inside, err := l.Accept(); err == nil; inside, err = l.Accept() {
			go relay(context.Background(), inside, inside, address, "")
		}
	}()
	return l
}

func (g gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	address := strings.ToLower(r.URL.Host)
	if r.URL.Port() == "" {
		address += ":80"
	}
	switch {
	case !slices.Contains(g, address) || r.Method != http.MethodConnect && r.URL.Scheme != "http":
		http.Error(w, "kstrl: "+address+" is not in sandbox.allow_hosts", http.StatusForbidden)
	case r.Method != http.MethodConnect:
		proxy := httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: &http.Transport{DisableKeepAlives: true}, ErrorLog: log.New(io.Discard, "", 0)}
		proxy.ServeHTTP(w, r)
	default:
		if inside, buffered, err := http.NewResponseController(w).Hijack(); err == nil {
			relay(r.Context(), inside, buffered, address, "HTTP/1.1 200 OK\r\n\r\n")
		}
	}
}

// relay joins a connection, which is read through from, to an address. It greets
// the connection once the address has answered.
func relay(ctx context.Context, inside net.Conn, from io.Reader, address, greeting string) {
	defer inside.Close()
	outside, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	var sending sync.WaitGroup
	sending.Go(func() {
		_, _ = io.Copy(outside, from)
		_ = outside.Close()
	})
	_, _ = io.Copy(inside, io.MultiReader(strings.NewReader(greeting), outside))
	_ = inside.Close()
	sending.Wait()
}
