# Runs once inside the root file system. Each server starts the way its popular public image does.
entrypoint() { { echo '#!/bin/sh'; echo 'set -e'; cat; } >"/usr/local/bin/start-$1"; chmod 755 "/usr/local/bin/start-$1"; }
user() { echo "$1:x:$2:$2::/nonexistent:/bin/sh" >>/etc/passwd; echo "$1:x:$2:" >>/etc/group; }
install -d /var/www/html
echo hello >/var/www/html/index.html

# A root master on port 80, with its logs linked to the container's output.
ln -s ../sites-available/default /etc/nginx/sites-enabled/default
sed -i '/\[::\]/d' /etc/nginx/sites-available/default
ln -sf /dev/stdout /var/log/nginx/access.log
ln -sf /dev/stderr /var/log/nginx/error.log

# Root takes over the data directory, then becomes the server's user.
user postgres 999
install -d -o postgres -g postgres -m 700 /var/lib/postgresql/data
install -d -o postgres -g postgres /run/postgresql
ln -s /usr/lib/postgresql/*/bin/* /usr/local/bin
entrypoint postgres <<'END'
if [ "$(id -u)" = 0 ]; then
  chown -R postgres "$PGDATA" /run/postgresql
  exec gosu postgres "$0"
fi
if [ ! -s "$PGDATA/PG_VERSION" ]; then
  initdb --no-sync -A trust -U postgres
  echo 'host all all all trust' >>"$PGDATA/pg_hba.conf"
fi
exec postgres -h '*'
END

# The same, and it listens long before it first writes.
user redis 998
install -d -o redis -g redis /data
entrypoint redis <<'END'
if [ "$(id -u)" = 0 ]; then
  chown -R redis .
  exec gosu redis "$0"
fi
exec redis-server --protected-mode no --save 2 1
END

# A named user, and nothing to write.
user memcache 11211

# A program that carries a file capability.
setcap cap_net_bind_service=+ep /usr/bin/caddy

# An app with a user of its own, which writes a cache beside its code on one route alone.
user app 1000
install -d -o app -g app -m 750 /srv/app /srv/app/cache
echo shipped >/srv/app/cache/seed
cat >/srv/app/shop.py <<'END'
def app(environ, respond):
    if environ["PATH_INFO"] == "/report":
        with open("cache/report", "w") as report:
            report.write(open("cache/seed").read())
    respond("200 OK", [])
    return [b"hello\n"]
END

# A user who needs sudo to start.
user runner 1001
echo 'runner ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers
printf '%s required pam_permit.so\n' auth account session | tee /etc/pam.d/sudo >/etc/pam.d/other
entrypoint runner <<'END'
sudo install -d -o runner /srv/work
echo hello >/srv/work/index.html
exec busybox httpd -f -p 8080 -h /srv/work
END

# A JVM, whose app unpacks into its home and keeps a log there.
jvm=$(echo /usr/lib/jvm/java-*-openjdk-* | cut -d' ' -f1)
jvm=$(readlink -f "$jvm")
ln -s "$jvm/bin/java" /usr/local/bin/java
install -d /opt/app
cat >/opt/app/Shop.java <<'END'
import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;
import java.nio.file.*;

public class Shop {
  public static void main(String[] arguments) throws Exception {
    Path page = Files.writeString(Files.createTempFile("page", ".html"), "hello\n");
    Files.writeString(Files.createDirectories(Path.of("logs")).resolve("shop.log"), "started\n");
    HttpServer server = HttpServer.create(new InetSocketAddress(8080), 0);
    server.createContext("/", exchange -> {
      exchange.sendResponseHeaders(200, 0);
      Files.copy(page, exchange.getResponseBody());
      exchange.close();
    });
    server.start();
  }
}
END
# Without /proc, java does not find its own libraries.
LD_LIBRARY_PATH=$jvm/lib java -Xshare:dump >/dev/null
LD_LIBRARY_PATH=$jvm/lib java -m jdk.compiler/com.sun.tools.javac.Main /opt/app/Shop.java

# An interpreter whose root master starts workers of another user, which keep sessions in files.
ln -s /usr/sbin/php-fpm* /usr/local/bin/php-fpm
chmod 1733 /var/lib/php/sessions
install -d -o www-data -g www-data /run/php
cat >/etc/php/fpm.conf <<'END'
[global]
pid = /run/php/fpm.pid
error_log = /proc/self/fd/2
[www]
user = www-data
listen = 9000
pm = static
pm.max_children = 2
php_value[session.save_path] = /var/lib/php/sessions
END
echo '<?php if (session_start()) echo "hello\n";' >/var/www/html/visit.php

# A daemon that has to stay root: it alone may read its key, and it becomes whoever logs in.
user sshd 997
user guest 1002
install -d /run/sshd /etc/ssh/guest
[ -e /dev/null ] || touch /dev/null
ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/guest/key
echo 'AuthorizedKeysFile /etc/ssh/%u/key.pub' >/etc/ssh/sshd_config
echo 'guest:*:19000::::::' >>/etc/shadow

# An image with no shell, and no file but one program and its libraries.
install -d /shell-less
cp -L --parents /usr/bin/memcached $(ldd /usr/bin/memcached | grep -o '/[^ ]*') /shell-less

# The same for a web server. No program in it is called busybox.
install -D /usr/bin/busybox /bare-web/usr/bin/httpd
cp -L --parents /var/www/html/index.html $(ldd /usr/bin/busybox | grep -o '/[^ ]*') /bare-web

# A tools image whose busybox runs there, and in no image that lacks its libraries.
install -d /dynamic-tools/usr/bin
ln -s usr/bin /dynamic-tools/bin
cp -L --parents /usr/bin/busybox $(ldd /usr/bin/busybox | grep -o '/[^ ]*') /dynamic-tools
for applet in $(busybox --list | grep -vx busybox); do ln -s busybox "/dynamic-tools/usr/bin/$applet"; done

# The next version of nginx, which keeps a cache in a directory of its own.
install -d /var/cache/nginx
sed 's|^http {|&\n\tproxy_cache_path /var/cache/nginx/pages keys_zone=pages:1m;|' /etc/nginx/nginx.conf >/etc/nginx/cached.conf

# A root server that writes nothing, in its VOLUME or elsewhere, before the first push.
install -d /var/lib/registry
cat >/etc/docker/registry/config.yml <<'END'
version: 0.1
storage:
  filesystem: {rootdirectory: /var/lib/registry}
http: {addr: ":5000"}
END

# Configuration and data under /root. Without its configuration it starts all the same, and lets anyone in.
install -d /root/.aria2 /root/Downloads
cat >/root/.aria2/aria2.conf <<'END'
rpc-secret=example
dir=/root/Downloads
save-session=/root/Downloads/session
END

# A root supervisor, whose cron first becomes another user when a job is due. To have the job run at once, remove
# /run/crond.reboot and restart cron.
cp /etc/pam.d/other /etc/pam.d/cron
install -d -m 1730 /var/spool/cron/crontabs
install -d -o www-data -g www-data /var/www/feed
rm -f /etc/cron.d/*
printf '%s www-data id -un >/var/www/feed/latest\n' '*/15 * * * *' @reboot >/etc/cron.d/feed
cat >/etc/supervisor/conf.d/site.conf <<'END'
[program:web]
command=busybox httpd -f -p 8080 -h /var/www/feed
[program:cron]
command=cron -f
END
entrypoint supervisor <<'END'
touch /run/crond.reboot
exec supervisord -n -c /etc/supervisor/supervisord.conf
END

# Root helpers follow the logs of another user. Each of squid's own helpers logs a refused setuid(0), and works.
[ -e /usr/sbin/squid ] || ln -s squid-gnutls /usr/sbin/squid
install -d -o proxy -g proxy /var/log/squid /var/spool/squid
printf '%s\n' 'max_filedescriptors 1024' 'pinger_enable off' 'visible_hostname localhost' 'shutdown_lifetime 0 seconds' \
  >/etc/squid/conf.d/container.conf
entrypoint squid <<'END'
tail -F /var/log/squid/access.log 2>/dev/null &
tail -F /var/log/squid/cache.log 2>/dev/null &
squid -Nz
exec squid -NYC
END

# No TCP port, a low UDP one, and uploads.
user tftp 996
install -d -o tftp -g tftp /srv/tftp
echo 'tftp 69/udp' >>/etc/services

# A VOLUME in which the image ships many files and directories. The runtime copies them, so they look new.
for page in $(seq 100); do
  install -d "/var/www/wiki/$page"
  echo hello >"/var/www/wiki/$page/index.html"
done

# What no server uses, and would only slow the loading.
rm -rf /usr/lib/*/libLLVM* /usr/lib/*/libz3* /usr/lib/*/perl /usr/share/perl /usr/share/i18n /usr/lib/postgresql/*/lib/bitcode \
  /usr/lib/postgresql/*/lib/llvmjit* /usr/lib/systemd "$jvm"/lib/server/classes_nocoops.jsa
